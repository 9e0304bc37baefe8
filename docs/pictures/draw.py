"""Draw the tutorial's pictures, in English and in Chinese: python docs/pictures/draw.py

The Chinese ones need a font such as Noto Sans CJK SC.
"""

from collections.abc import Callable
from pathlib import Path

import matplotlib as mpl
import numpy as np
import polars as pl
from matplotlib.figure import Figure
from PIL import Image
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import pusu
from pusu.plots.style import BLUE, INK, MUTED, ORANGE, PALE

HERE = Path(__file__).parent
EXAMPLES = HERE.parents[1] / "examples"
PENGUINS = pl.read_csv(EXAMPLES / "penguins.csv", null_values="NA").drop_nulls()

Say = Callable[[str, str], str]  # picks the English or the Chinese


def scores(figure: Figure, say: Say) -> None:
    kg, male = (
        PENGUINS.select("body_mass_g").to_numpy() / 1000,
        PENGUINS["sex"].to_numpy() == "male",
    )
    grid, centres = np.linspace(2.7, 6.3, 721)[:, None], np.arange(3, 6.1, 0.25)
    shares = [male[abs(kg[:, 0] - centre) < 0.21].mean() for centre in centres]
    curves = {
        say("Decision tree", "决策树"): DecisionTreeClassifier().fit(kg, male).predict_proba(grid),
        say("Logistic regression", "逻辑回归"): LogisticRegression()
        .fit(kg, male)
        .predict_proba(grid),
        say("SVM", "支持向量机"): LinearSVC().fit(kg, male).decision_function(grid)[:, None],
    }
    for ax, (title, curve) in zip(figure.subplots(1, 3, sharey=True), curves.items(), strict=True):
        ax.plot(grid, curve[:, -1], color=BLUE, lw=1.2, label=say("score", "模型的分数"))
        ax.plot(centres, shares, "o", color=ORANGE, ms=4, label=say("share of males", "雄性占比"))
        ax.set(title=title, xlabel=say("body mass (kg)", "体重（千克）"))
    figure.axes[0].legend(frameon=False, loc="lower left")


def areas(figure: Figure, say: Say) -> None:
    mail, ax, left = pl.read_csv(EXAMPLES / "mail.csv"), figure.subplots(), 0.0
    for kind, colour in (("spam", ORANGE), ("ham", BLUE)):
        links = mail.filter(kind=kind)["link"] == "yes"
        prior, likelihood = len(links) / len(mail), np.mean(links.to_numpy())
        ax.bar(left, 1, prior, align="edge", color=colour, alpha=0.15)
        ax.bar(left, likelihood, prior, align="edge", color=colour)
        middle, joint = left + prior / 2, f"{prior:g} × {likelihood:g} = {prior * likelihood:.2g}"
        inside = {"ha": "center", "va": "center"}
        ax.text(middle, likelihood / 2, f"{say('link', '有链接')}\n{joint}", color="w", **inside)
        ax.text(middle, (1 + likelihood) / 2, say("no link", "无链接"), color=MUTED, **inside)
        ax.text(middle, 1.06, f"P({kind}) = {prior:g}", **inside)
        left += prior
    ax.set(xlim=(0, 1), ylim=(0, 1), xticks=[0, 0.4, 1], yticks=[0, 0.25, 0.75, 1])
    ax.set(
        xlabel=say("width: the prior", "宽：先验"), ylabel=say("height: the likelihood", "高：似然")
    )


def burgers(figure: Figure, say: Say) -> None:
    table, edges, grid = (
        pl.read_csv(EXAMPLES / "burgers.csv"),
        np.arange(93, 108),
        np.arange(930, 1071) / 10,
    )
    model, weights = pusu.train(table, classic=True), table["weight"].to_numpy()
    density = np.array([model.likelihood("weight", grams)["all"] for grams in grid])
    area, inside = model.likelihood("weight", between=(98, 102))["all"], abs(weights - 100) <= 2
    left, right = figure.subplots(1, 2, sharex=True)
    left.hist(
        [weights[inside], weights[~inside]], edges, stacked=True, color=[ORANGE, PALE], ec="w"
    )
    left.set(title=say("Count: ", "数个数：") + f"{inside.sum()}/{len(weights)}")
    left.set(ylabel=say("burgers", "汉堡个数"), yticks=range(0, 21, 5), ylim=(0, 23))
    right.plot(grid, density, color=INK)
    right.fill_between(grid, density, where=abs(grid - 100) <= 2, color=ORANGE)
    right.set(title=say("Area: ", "算面积：") + f"{area:.2f}")
    right.set(ylabel=say("density (per gram)", "概率密度（每克）"), ylim=(0, 0.23))
    for ax in (left, right):
        ax.set(xlabel=say("weight (g)", "重量（克）"), xticks=range(94, 107, 2))


def copies(figure: Figure, say: Say) -> None:
    old, new = PENGUINS.filter(pl.col("year") < 2009), PENGUINS.filter(year=2009)
    ax, counts = figure.subplots(), range(1, 6)
    for classic, colour in ((True, ORANGE), (False, BLUE)):
        briers = []
        for count in counts:
            columns = {f"copy {at}": "bill_depth_mm" for at in range(count)}
            model = pusu.train(old.select("sex", **columns), "sex", classic=classic)
            briers.append(model.evaluate(new.select("sex", **columns)).to_dict()["brier"])
        name = say("classic", "经典模型") if classic else say("tuned", "调优模型")
        ax.plot(counts, briers, "o-", color=colour, label=name)
    ax.axhline(0.25, color=MUTED, ls=":", label=say("always 50%", "总是猜 50%"))
    ax.set(xlabel=say("copies of one column", "同一列出现的次数"), xticks=counts)
    ax.set(ylabel=say("Brier score (lower is better)", "Brier 分数（越低越好）"))
    ax.legend(frameon=False)


def draw(picture: Callable[[Figure, Say], None], width: float, chinese: bool) -> None:
    path = HERE / f"{picture.__name__}{'.zh' * chinese}.png"
    font = "Noto Sans CJK SC" if chinese else "DejaVu Sans"
    style = {"font.family": font, "axes.spines.top": False, "axes.spines.right": False}
    with mpl.rc_context(style):
        figure = Figure((width, 2.8), layout="constrained")
        picture(figure, lambda *texts: texts[chinese])
        figure.savefig(path, dpi=100)
    Image.open(path).convert("RGB").quantize(128).save(path, optimize=True)  # a third of the size


if __name__ == "__main__":
    for picture, width in ((scores, 8), (areas, 5), (burgers, 7.5), (copies, 5)):
        draw(picture, width, chinese=False)
        draw(picture, width, chinese=True)
