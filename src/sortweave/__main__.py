from sortweave._cli import main

main()
