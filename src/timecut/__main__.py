from timecut.cli.main import main

main()
