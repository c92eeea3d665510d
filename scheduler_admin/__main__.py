from scheduler_admin.cli import main

main()
