"""The case of every page of the admin, in a small organisation and a large one."""

import re
from statistics import fmean

from benchmarks.call_log import fill_sqlite
from benchmarks.wide.costs import Cost
from tests.guard.rules import PAGES

CALLS_A_USER = 100
ID = re.compile(r"<(?:object_id|pk|id)>")
# Redirects, scripts and downloads. benchmarks.call_log has the export.
NOT_A_PAGE = re.compile(
    r"(login|password_change|chatmodel/add|<object_id>|jsi18n|status)/$|<(kind|name|n)>"
)


def paths(ids):
    """By route. The routes are those of the tests of access, which let none be left out."""
    ids = ids | {"tools/try": ids["tools/catalogtool"]}
    for route, rule in PAGES.items():
        is_readable = rule.who and rule.method == "GET" and not NOT_A_PAGE.search(route)
        if is_readable and route.startswith(("admin/", "setup/")):
            own_id = ids.get("/".join(route.split("/")[1:3]))
            path = ID.sub(str(own_id), route).replace("<app_label>", "tools")
            yield "/" + re.sub("<.*?>", "…", route), f"/{path}"


async def admin_pages(bench, users):
    """With as many tools as users, and for each user ten chats and a hundred calls."""
    async with bench.site(tools=users) as site:
        fill_sqlite(site, CALLS_A_USER * users)
        costs = {
            f"Admin, `{route}`": await site.page(path, showing="</", repeats=1)
            for route, path in paths(await site.fill("organisation", users))
        }
    slowest = sorted(costs, key=lambda name: costs[name].cpu_ms, reverse=True)
    mean = Cost(
        *(
            fmean(getattr(cost, figure) for cost in costs.values())
            for figure in ("wall_ms", "cpu_ms")
        )
    )
    return {f"Admin, the mean of {len(costs)} pages": mean} | {
        name: costs[name] for name in slowest
    }
