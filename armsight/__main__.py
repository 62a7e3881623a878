from armsight.cli import main

main()
