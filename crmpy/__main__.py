from crmpy.cli import main

main()
