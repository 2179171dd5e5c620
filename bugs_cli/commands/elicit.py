"""`pybugs elicit`."""

import math

import click

from bugs_cli.characters import printable
from bugs_cli.report.streams import write


def _quantiles(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> list[tuple]:
    pairs = []
    for text in texts:
        left, _sign, right = (part.strip() for part in text.partition("="))
        try:
            chance = float(left[:-1]) / 100 if left.endswith("%") else float(left)
            value = float(right)
        except ValueError:
            raise click.BadParameter(f"expected the likes of 90%=0.45, not '{text}'") from None
        if not 0 < chance < 1:
            raise click.BadParameter(f"'{left}' is not between 0 and 1, or between 0% and 100%")
        if not math.isfinite(value):
            raise click.BadParameter(f"'{right}' is not a finite number")
        pairs.append((chance, value))
    return pairs


@click.command(epilog="\b\nExample:\n  pybugs elicit dbeta 50%=0.25 90%=0.45 --name p")
@click.argument("family", type=click.Choice(["dbeta", "dgamma", "dnorm", "dlnorm"]))
@click.argument("quantiles", nargs=2, metavar="P=VALUE P=VALUE", callback=_quantiles)
@click.option("--name", default="theta", show_default=True, help="The node on the left side.")
def elicit(family: str, quantiles: list[tuple], name: str) -> None:
    """Print the prior that has two stated quantiles, as a line for a model.

    P=VALUE says that the node is below VALUE with probability P, written as 0.9 or 90%.
    """
    from bugs_cli.inference import elicitation

    write(f"{printable(name)} ~ {elicitation.elicit(family, *quantiles)}")
