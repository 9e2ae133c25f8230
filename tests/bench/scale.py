"""How weir's cost grows with the bytes and the hosts, and falls with the ranks."""

from functools import partial

from rounds import Figure, cpu_s, middle, peak_mb, ratio, take_turns, wall_s
from speed import Setup
from timing import BenchError, Run
from work import MB, fat_tree, permutation

# These runs are long, and so vary less.
MOST_ROUNDS = 3


def print_growth(what: str, figure: Figure, small: list[Run], large: list[Run]) -> None:
    print(
        f"  {what:<10}{middle(figure, small):>10,.2f}{middle(figure, large):>10,.2f}"
        f"{ratio(figure, large, small):>8.2f} x"
    )


def print_pair(title: str, small: list[Run], large: list[Run]) -> None:
    print(f"\n{title}")
    for what, figure in (("CPU s", cpu_s), ("wall s", wall_s), ("peak MB", peak_mb)):
        print_growth(what, figure, small, large)


def more_bytes(setup: Setup) -> None:
    entrants = [setup.weir_on(permutation(size)).run for size in (10 * MB, 100 * MB)]
    small, large = take_turns(entrants, min(setup.rounds, MOST_ROUNDS))
    print_pair("The permutation with 10 MB and with 100 MB", small, large)


def more_hosts(setup: Setup) -> None:
    small, large = (setup.weir_on(fat_tree(hosts, "256KiB")) for hosts in (128, 1024))
    # The one long run stands between two short ones.
    before, long, after = small.run(), large.run(), small.run()
    print_pair("256 KiB across fat-trees of 128 and of 1024 hosts", [before, after], [long, long])


def more_ranks(setup: Setup) -> None:
    weir = setup.weir_on(fat_tree(128, "1MiB"))
    one, two = take_turns([weir.run, partial(weir.run, 2)], min(setup.rounds, MOST_ROUNDS))
    digests = sorted({run.digest for run in [*one, *two, weir.run(4)]})
    if len(digests) != 1:
        raise BenchError(f"1, 2 and 4 ranks gave different digests: {', '.join(digests)}")
    print_pair("1 MiB across a fat-tree of 128 hosts, on one rank and on two", one, two)
    print(f"  Two ranks are {ratio(wall_s, one, two):.2f} x as fast as one.")
    print(f"  1, 2 and 4 ranks all give the digest {digests[0]}.")
