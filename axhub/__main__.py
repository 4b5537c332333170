from axhub.cli import main

main()
