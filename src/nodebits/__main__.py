from nodebits.cli import main

main()
