from seq_nodes.cli.main import main

main()
