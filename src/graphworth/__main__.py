from graphworth.cli import main

main()
