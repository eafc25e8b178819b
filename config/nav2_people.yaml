# Merge these entries into your Nav2 parameter file. docs/launch.md explains them.
local_costmap:
  local_costmap:
    ros__parameters:
      plugins: ["voxel_layer", "people_layer", "inflation_layer"]
      people_layer:
        plugin: "nav2_costmap_2d::ObstacleLayer"
        combination_method: 2  # 1 on Humble
        footprint_clearing_enabled: true
        observation_sources: people wipe
        people:
          topic: /skeleton_tracker_node/obstacles
          data_type: "PointCloud2"
          sensor_frame: base_link
          marking: true
          clearing: false
          max_obstacle_height: 2.0
          obstacle_max_range: 5.0
          observation_persistence: 1.0
        wipe:
          topic: /skeleton_tracker_node/clearing
          data_type: "PointCloud2"
          sensor_frame: base_link
          marking: false
          clearing: true
          min_obstacle_height: -100000.0
          max_obstacle_height: 100000.0
          raytrace_max_range: 7.0
          expected_update_rate: 0.5  # seconds

collision_monitor:
  ros__parameters:
    observation_sources: ["scan", "people"]
    people:
      type: "pointcloud"
      min_height: 0.05
      max_height: 2.0
      topic: /skeleton_tracker_node/obstacles
