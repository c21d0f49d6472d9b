from research_agent.interfaces.cli.main import main

main()
