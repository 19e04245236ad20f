"""A campaign as plain values, which ``segflow coupons --json`` prints."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from segflow.retail.item_names import names_on
from segflow.support.display import records

if TYPE_CHECKING:
    from segflow.coupons.campaign import Campaign

_TOP_RULES = 20


def campaign_dict(campaign: "Campaign") -> dict[str, Any]:
    """Return the findings in a form that ``json.dumps`` takes."""
    rules, backtest, coupons, allocation = campaign.rules, campaign.backtest, campaign.coupons, campaign.allocation
    settings = asdict(campaign.mining)
    settings["min_count"] = rules.attrs["min_count"]  # the count that was used, also where none was given
    prints = coupons["coupon"].value_counts()
    names = names_on(rules)
    return {
        "settings": settings,
        "rules": len(rules),
        "top_rules": records(rules.head(_TOP_RULES)),
        "backtest": None if backtest is None else records(backtest.reset_index()),
        "receipts": coupons.attrs["receipts"],
        "uncovered": coupons.attrs["uncovered"],
        "prints": {str(coupon): int(count) for coupon, count in prints.items()},
        "names": {str(coupon): name for coupon in prints.index if (name := names.name(coupon))},
        "withheld": int(coupons["coupon"].isna().sum()),
        "allocation": None if allocation is None else allocation.to_dict(),
        "notes": campaign.notes,
    }
