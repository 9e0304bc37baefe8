"""Published worked examples: the table, a query, the settings, and the exact values."""

from typing import NamedTuple

import pandas as pd


def _table(**columns):
    return pd.DataFrame({name: cells.split() for name, cells in columns.items()})


# Mitchell, Machine Learning (1997), table 3.2.
TENNIS = _table(
    outlook="sunny sunny overcast rain rain rain overcast sunny sunny rain sunny overcast "
    "overcast rain",
    temperature="hot hot hot mild cool cool cool mild cool mild mild mild hot mild",
    humidity="high high high high normal normal normal high normal normal normal high normal high",
    wind="weak strong weak weak weak strong strong weak weak weak strong strong weak strong",
    play="no no yes yes yes no yes no yes yes yes yes yes no",
)
# Witten and Frank, Data Mining: the same days, with numbers.
WEATHER = TENNIS.assign(
    temperature=[85, 80, 83, 70, 68, 65, 64, 72, 69, 75, 75, 72, 81, 71],
    humidity=[85, 90, 86, 96, 80, 70, 65, 95, 70, 80, 70, 90, 75, 91],
)
# 李航, 统计学习方法, examples 4.1 and 4.2.
LI_HANG = pd.DataFrame(
    {
        "x1": [1] * 5 + [2] * 5 + [3] * 5,
        "x2": list("SMMSSSMMLLLMMLL"),
        "y": [-1, -1, 1, 1, -1, -1, -1, 1, 1, 1, 1, 1, 1, 1, -1],
    }
)
# 周志华, 机器学习, 西瓜数据集 3.0.
MELONS = _table(
    色泽="青绿 乌黑 乌黑 青绿 浅白 青绿 乌黑 乌黑 乌黑 青绿 浅白 浅白 青绿 浅白 乌黑 浅白 青绿",
    根蒂="蜷缩 蜷缩 蜷缩 蜷缩 蜷缩 稍蜷 稍蜷 稍蜷 稍蜷 硬挺 硬挺 蜷缩 稍蜷 稍蜷 稍蜷 蜷缩 蜷缩",
    敲声="浊响 沉闷 浊响 沉闷 浊响 浊响 浊响 浊响 沉闷 清脆 清脆 浊响 浊响 沉闷 浊响 浊响 沉闷",
    纹理="清晰 清晰 清晰 清晰 清晰 清晰 稍糊 清晰 稍糊 清晰 模糊 模糊 稍糊 稍糊 清晰 模糊 稍糊",
    脐部="凹陷 凹陷 凹陷 凹陷 凹陷 稍凹 稍凹 稍凹 稍凹 平坦 平坦 平坦 凹陷 凹陷 稍凹 平坦 稍凹",
    触感="硬滑 硬滑 硬滑 硬滑 硬滑 软粘 软粘 硬滑 硬滑 软粘 硬滑 软粘 硬滑 硬滑 软粘 硬滑 硬滑",
    密度=".697 .774 .634 .608 .556 .403 .481 .437 .666 .243 .245 .343 .639 .657 .360 .593 .719",
    含糖率=".460 .376 .264 .318 .215 .237 .149 .211 .091 .267 .057 .099 .161 .198 .370 .042 .103",
    好瓜="是 " * 8 + "否 " * 9,
)
# Manning, Raghavan and Schütze, Introduction to Information Retrieval, table 13.1.
CHINA = pd.DataFrame(
    {
        "text": [
            "Chinese Beijing Chinese",
            "Chinese Chinese Shanghai",
            "Chinese Macao",
            "Tokyo Japan Chinese",
        ],
        "china": ["yes", "yes", "yes", "no"],
    }
)
# Wikipedia, "Naive Bayes classifier".
PEOPLE = _table(
    height="6 5.92 5.58 5.92 5 5.5 5.42 5.75",
    weight="180 190 170 165 100 150 130 150",
    foot="12 11 12 10 6 8 7 9",
    sex="male " * 4 + "female " * 4,
)


class Example(NamedTuple):
    table: pd.DataFrame  # the target is its last column
    query: list
    settings: dict
    joint: dict
    posterior: dict

    @property
    def target(self):
        return self.table.columns[-1]

    @property
    def row(self):
        return dict(zip(self.table.columns, self.query, strict=False))


DAY, ARTICLE = ["sunny", "cool", "high", "strong"], ["Chinese Chinese Chinese Tokyo Japan"]
CODES = {"columns": {"x1": "categorical"}}
EXAMPLES = {
    "tennis": Example(
        TENNIS, DAY, {"alpha": 0}, {"yes": 1 / 189, "no": 18 / 875}, {"no": 0.7954173}
    ),
    "tennis smoothed": Example(TENNIS, DAY, {"alpha": 1}, {}, {"no": 0.7200667}),
    "tennis as Weka": Example(TENNIS, DAY, {"alpha": 1, "prior_alpha": 1}, {}, {"no": 0.7353140}),
    "tennis with a gap": Example(TENNIS, [None, *DAY[1:]], {"alpha": 0}, {}, {"no": 0.5901639}),
    "weather": Example(
        WEATHER,
        ["sunny", 66, 90, "strong"],
        {"alpha": 0, "ddof": 1},
        {"yes": 3.57871e-5, "no": 1.36347e-4},
        {"yes": 0.2079021},
    ),
    "Li Hang": Example(
        LI_HANG, [2, "S"], {"alpha": 0, **CODES}, {1: 1 / 45, -1: 1 / 15}, {1: 0.25}
    ),
    "Li Hang smoothed": Example(
        LI_HANG,
        [2, "S"],
        {"alpha": 1, "prior_alpha": 1, **CODES},
        {1: 5 / 153, -1: 28 / 459},
        {1: 15 / 43},
    ),
    "melons": Example(
        MELONS,
        list(MELONS.iloc[0, :-1]),
        {"alpha": 0, "ddof": 1},
        {"是": 0.0523787, "否": 6.85842e-5},
        {"是": 0.9986923},
    ),
    "China": Example(CHINA, ARTICLE, {}, {"yes": 81 / 268912, "no": 8 / 59049}, {"yes": 0.6897586}),
    "China by presence": Example(
        CHINA,
        ARTICLE,
        {"columns": {"text": "bernoulli"}},
        {"yes": 81 / 15625, "no": 16 / 729},
        {"yes": 0.1910668},
    ),
    "people": Example(
        PEOPLE,
        [6, 130, 8],
        {"ddof": 1},
        {"male": 6.19707e-9, "female": 5.37791e-4},
        {"female": 0.9999885},
    ),
}
