from lmplay.cli import main

main()
