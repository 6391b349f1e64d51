from tensorlap.server.cli import main

main()
