from cachescope.cli import main

main()
