from leftatrium.cli.main import main

main()
