# Written by docs/generate.py from the settings in the code.

/**/lidar_skeleton_node:
  ros__parameters:
    # Returns nearer than this are the robot's own, and are ignored (a number from 0.01 up to 10)
    min_range_m: 0.3
    # People are looked for up to this far (a number from 1 up to 40)
    max_range_m: 25.0
    # How sure the extractor must be of a person; lower finds more (a number from 0.01 up to 0.99)
    person_threshold: 0.5
    # The height of a level sensor that cannot see the floor; 0 finds it (a number from 0 up to 20)
    sensor_height_m: 0.0
    # Take earlier scans as evidence of what moves and what stands still (true or false)
    learn_background: true
    # A model from `seq-nodes train lidar`; empty for the shipped one (text)
    lidar_model: ""

/**/skeleton_tracker_node:
  ros__parameters:
    # Tracker model file; empty for the shipped model (text)
    tracker_model: ""
    # Length of the trails in RViz (a number from 0 up to 30)
    trail_s: 4.0
    # Skeletons with fewer joints are ignored (a whole number from 1 up to 13)
    min_joints: 3
    # How long a new person must be seen before getting an id (a number from 0 up to 10)
    confirm_s: 0.1
    # How long a box carries on unseen; up to 4 times as long where people mostly come back (a number from 0 up to 10)
    coast_s: 0.3
    # How long a hidden person can come back under the same id (a number from 0 up to 60)
    remember_s: 4.0
    # How far from where it is expected a person may be matched (a number from 0.05 up to 10)
    gate_m: 0.6
    # Take the source's person ids as evidence, where it has them (true or false)
    use_source_ids: true
    # Added on each side of the outermost joints (a number from 0 up to 2)
    box_margin_m: 0.1
    # Of several sensors, the topic that the others are aligned to; empty is the first heard (text)
    reference_sensor: ""
    # Keep training the policy, and learn the site's paths, from the people it follows (true or false)
    online_learning: false
    # YAML file of areas and lines, in the frame of the boxes (text)
    zones: ""
    # How long someone lies before `down` (a number from 0.5 up to 86400)
    down_s: 10.0
    # How long a hidden person still counts as being in an area (a number from 0 up to 600)
    absent_s: 4.0
    # How far past a line, or out of an area, someone must go (a number from 0 up to 1)
    edge_margin_m: 0.2
    # Joint order of sources that do not state it, or points for one point a person; auto goes by the number of joints and the body's proportions (one of auto, points, native13, coco17, h36m17, openpose18, zed18, smpl22, smpl24, body25, kinect25, halpe26, azure32, h36m32, mediapipe33, zed34, zed38)
    joint_layout: "auto"
    # Unit of the joint positions (one of m, cm, mm, in, ft)
    length_unit: "m"
    # Joints and detections with a lower confidence, or with none, count as missing (a number from 0)
    min_confidence: 0.0
    # The class_id values of people in a Detection3DArray, with commas; empty goes by name (text)
    person_classes: ""
    # Axes of the joint positions; auto goes by the frame's name (one of auto, z_up, optical, y_up, azure_depth)
    sensor_axes: "auto"
    # Position of the sensor in mount_frame (3 numbers from -10000 up to 10000)
    mount_xyz_m: [0.0, 0.0, 0.0]
    # Roll, pitch and yaw of the sensor; positive pitch looks down (3 numbers from -360 up to 360)
    mount_rpy_deg: [0.0, 0.0, 0.0]
    # Frame that the mounting pose refers to, and that of sources without a header (text)
    mount_frame: ""
    # On a moving robot, the frame to track in (such as odom), reached through /tf (text)
    fixed_frame: ""
    # Frame in which the rays start, for clouds in another frame; empty finds it on /tf (text)
    sensor_frame: ""
    # Scans a second in a folder of files whose names are no times (a number from 0.1 up to 1000)
    rate_hz: 10.0

/**/acoustic_novelty_node:
  ros__parameters:
    # Novelty model file; empty to learn the site (text)
    novelty_model: ""
    # Shorter messages are scored together, to save CPU; 0 for the least delay (a number from 0 up to 0.15)
    gather_s: 0.08
    # Frame whose position events give, with fixed_frame; empty for the audio's or base_link (text)
    microphone_frame: ""
    # Frame in which the listener is drawn; empty for RViz's fixed frame (text)
    display_frame: ""
    # Where the listener is drawn: x, y, z in metres (3 numbers)
    display_position: [0.0, 0.0, 3.0]
    # Sensitivity: roughly the events an hour in sound like that of training (default preset) (a number from 0.01 up to 600)
    false_events_per_hour: 10.0
    # Threshold in deviations below the mean score (paper preset) (a number from 0 up to 100)
    alpha: 3.0
    # How long sound stays ignored after a mute ends (a number from 0 up to 60)
    mute_holdoff_s: 0.5
    # The path of a YAMNet .tflite file, to name each event (text)
    sound_names_model: ""
    # Names of sounds that are no events here, such as speech,footsteps (text)
    normal_sound_names: ""
    # How much normal sound to hear before training, in each context (a number from 10 up to 86400)
    learning_s: 600.0
    # A folder for each event's sound; empty stores none (text)
    clips: ""
    # The most disk space for clips; the oldest make room for new ones (a number from 1 up to 1e+06)
    clips_max_mb: 500.0
    # Rate of a source that does not state it; 0 infers it from the count (a whole number from 0 up to 384000)
    sample_rate_hz: 0
    # Channels of a source that does not state them; 0 means one (a whole number from 0 up to 64)
    channels: 0
    # Format of bytes that come without AudioInfo (one of S8, U8, S16LE, S16BE, S24LE, S24BE, S32LE, S32BE, U16LE, U16BE, F32LE, F32BE, F64LE, F64BE)
    sample_format: "S16LE"
    # Channel to listen to, from 0; -1 combines all by power (a whole number from -1 up to 63)
    channel: -1

/**/microphone_node:
  ros__parameters:
    # Part of the input device's name; empty for the default (text)
    microphone_device: ""
    # Sample rate, 4000 or more; 0 for the device's own (a whole number from 0 up to 384000)
    microphone_rate_hz: 0
    # Channels to capture (a whole number from 1 up to 64)
    microphone_channels: 1
