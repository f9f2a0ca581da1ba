from bmslit.cli import main

main()
