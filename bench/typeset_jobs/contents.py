"""Seeded content for the typesetting benchmarks. No two seeds share a line, so no cache helps."""

import io
import random
from copy import deepcopy
from decimal import Decimal

from lxml import etree
from lxml.builder import E
from PIL import Image, ImageFilter

from oakgall.devices.formats.templates import SHIPPED

WORDS = """acid-free archival binding board brass brush calfskin canvas card case chalk cloth copper cotton cover
    drawing durable envelope etching fine folder gilt glue graphite handmade heavy ink label laid leather light linen
    marbled matt nib oak paper parchment pen pigment press quill rag ribbon ruled seal sheet smooth spine steel
    thread vellum walnut wax woven with for and in of""".split()  # noqa: SIM905
HAN = """研究 方法 结果 表明 纸张 墨水 档案 保存 温度 湿度 实验 样品 分析 数据 模型 变化 影响 过程 显著 提高 降低
    纤维 结构
    材料 性能 测试 比较 历史 文献 修复 技术 应用 条件 时间 颜色 反应 氧化 浓度 稳定 观察 发现 进一步 通过 对于 以及
    由于 因此 不同 主要 重要 传统 现代 工艺 手稿 图书馆 博物馆 环境 光照 老化 机理 评估 标准 误差 范围""".split()  # noqa: SIM905
LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"


def invoice(seed: int, lines: int = 30) -> bytes:
    """Two pages."""
    chance = random.Random(seed)
    root = etree.parse(SHIPPED / "invoice" / "sample.xml").getroot()
    model, *_ = old = root.findall("{*}InvoiceLine")
    for element in (*old, *root.findall("{*}AllowanceCharge")):
        root.remove(element)
    for path in ("{*}TaxTotal/{*}TaxSubtotal[2]", "*/{*}AllowanceTotalAmount"):
        (element := root.find(path)).getparent().remove(element)
    (item := model.find("*/{*}SellersItemIdentification")).getparent().remove(item)
    net = Decimal(0)
    for number in range(1, lines + 1):
        quantity, price = chance.randint(1, 99), Decimal(chance.randint(100, 99_999)) / 100
        net += quantity * price
        root.append(line := deepcopy(model))
        values = {"ID": number, "InvoicedQuantity": quantity, "LineExtensionAmount": quantity * price}
        _fill(line, values | {"PriceAmount": price, "Name": _words(chance, 4), "Description": _words(chance, 6)})
        if number % 3:
            (description := line.find("*/{*}Description")).getparent().remove(description)
    tax = round(net * Decimal("0.21"), 2)
    _fill(root, {"ID": f"2026-{seed}", "TaxAmount": tax, "LineExtensionAmount": net, "TaxExclusiveAmount": net})
    _fill(root, {"TaxInclusiveAmount": net + tax, "PayableAmount": net + tax, "PaymentID": f"2026-{seed}"})
    _fill(root.find("*/{*}TaxSubtotal"), {"TaxableAmount": net, "TaxAmount": tax})
    buyer = {"RegistrationName": _words(chance, 3), "StreetName": f"{_words(chance, 1)}straat {seed % 200}"}
    _fill(root.find("{*}AccountingCustomerParty"), buyer)
    return etree.tostring(root, encoding="utf-8")


def article(seed: int) -> bytes:
    """Five pages of Chinese."""
    chance = random.Random(seed)

    def han(count: int) -> str:
        return "".join(chance.choices(HAN, k=count))

    def paragraph() -> etree._Element:
        return E.p("".join(f"{han(5)}，{han(4)} {chance.randint(2, 99)} 个{han(4)}。" for _ in range(6)))

    rows = [E.tr(E.td(han(2)), *(E.td(f"{chance.uniform(0, 99):.2f}") for _ in range(3))) for _ in range(6)]
    table = E.table(E.thead(E.tr(*(E.th(han(2)) for _ in range(4)))), E.tbody(*rows))
    sections = [E.sec(E.label(str(n)), E.title(han(3)), *(paragraph() for _ in range(5))) for n in range(1, 6)]
    sections[2].append(E("table-wrap", E.label("表 1"), E.caption(E.title(han(4))), table))
    references = (E.ref(E.label(f"[{n}]"), E("mixed-citation", f"{han(9)}，{1990 + n}。")) for n in range(1, 11))
    meta = E(
        "article-meta",
        E("title-group", E("article-title", han(7))),
        E("contrib-group", E.contrib(E.collab(f"{han(2)}课题组")), E.aff(f"{han(3)}研究所")),
        E.abstract(paragraph()),
        E("kwd-group", *(E.kwd(han(1)) for _ in range(4))),
    )
    journal = E("journal-meta", E("journal-title-group", E("journal-title", "示例学报")))
    root = E.article({LANGUAGE: "zh"}, E.front(journal, meta), E.body(*sections), E.back(E("ref-list", *references)))
    return etree.tostring(root, encoding="utf-8")


def catalogue(seed: int, sections: int = 10) -> bytes:
    """About ten pages a section, its share of the index included."""
    chance = random.Random(seed)
    root = E.catalogue(E.title(f"Catalogue {seed}"), E.subtitle(_words(chance, 4)), E.publisher("Example B.V."))
    root.set("currency", "EUR")
    for _ in range(sections):
        root.append(section := E.section(E.title(_words(chance, 2)), E.introduction(f"{_words(chance, 20)}.")))
        for _ in range(78):
            section.append(
                E.product(
                    E.name(_words(chance, 3)),
                    E.description(f"{_words(chance, chance.randint(15, 28))}."),
                    E.image(f"{chance.randrange(8)}.jpg"),
                    E.price(f"{chance.uniform(1, 999):.2f}"),
                    E.property(f"{chance.randint(10, 900)} g", name="Weight"),
                    E.property(f"{chance.randint(1, 50)} pieces", name="Pack"),
                    sku=f"A-{chance.randrange(10**6):06}",
                )
            )
    return etree.tostring(root, encoding="utf-8")


def pictures() -> dict[str, bytes]:
    files = {}
    for number in range(8):
        noise = Image.frombytes("RGB", (8, 6), random.Random(number).randbytes(144))
        noise.resize((320, 240)).filter(ImageFilter.SMOOTH).save(file := io.BytesIO(), "JPEG")
        files[f"{number}.jpg"] = file.getvalue()
    return files


def _words(chance: random.Random, count: int) -> str:
    return " ".join(chance.choices(WORDS, k=count)).capitalize()


def _fill(parent: etree._Element, values: dict[str, object]) -> None:
    for name, value in values.items():
        parent.find(f".//{{*}}{name}").text = str(value)
