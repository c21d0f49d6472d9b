"""`research-agent trust`."""

from research_agent.interfaces.cli.options import Parser


def run(arguments: list[str]) -> int:
    parser = Parser(
        "%(prog)s trust [--show | --revoke]",
        "Records this folder's research-agent.toml and .env as your own, until what needs trust in them changes.",
        keys=(),
    )
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--show", action="store_true", help="only list what needs trust")
    choice.add_argument("--revoke", action="store_true", help="take the trust back")
    options = parser.parse_args(arguments)

    from research_agent.config import trust
    from research_agent.config.loading import folder_grants

    if options.revoke:
        trust.record([])
        print("This folder's settings are no longer trusted.", flush=True)
        return 0
    grants = folder_grants()
    if not options.show:
        trust.record(grants)
    heading = "These need trust:" if options.show else "These are now trusted, until they change:"
    print(heading if grants else "Nothing in this folder needs trust.", *grants, sep="\n  ", flush=True)
    return 0
