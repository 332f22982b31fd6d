from dvidia_cli.main import main

main()
