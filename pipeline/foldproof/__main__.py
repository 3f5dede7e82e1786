from foldproof.cli.main import main

main()
