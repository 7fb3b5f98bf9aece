from qosdx.cli import main

main()
