from hermes_trials.app import main

main()
