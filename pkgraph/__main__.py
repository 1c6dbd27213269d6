from pkgraph.cli import main

main()
