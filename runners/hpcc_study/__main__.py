from hpcc_study.cli.main import main

main()
