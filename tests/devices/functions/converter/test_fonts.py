import pytest

from oakgall.devices.functions.inspect.typefaces import have_same_metrics


@pytest.mark.parametrize(
    ("font", "substitute", "same"),
    [
        ("Arial", "BAAAAA+LiberationSans-Bold", True),
        ("Arial,BoldItalic", "Helvetica", True),
        ("TimesNewRomanPS-BoldMT", "NimbusRoman-Regular", True),
        ("Times#20New#20Roman", "Times-Roman", True),
        ("Courier New CYR", "Nimbus Mono PS", True),
        ("Calibri", "Carlito", True),
        ("Arial Narrow", "LiberationSansNarrow", True),
        ("Arial Narrow", "Liberation Sans", False),
        ("Arial-Black", "Helvetica-Bold", False),
        ("Calibri", "Helvetica", False),
        ("Verdana", "Tahoma", False),
    ],
)
def test_fonts_with_the_same_metrics_are_known_by_any_of_their_names(font, substitute, same):
    assert have_same_metrics(font, substitute) is same
