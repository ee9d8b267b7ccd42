"""Small PDFs, written by hand."""


def line(x, y, text, size=10, font="Body"):
    return f"BT /{font} 1 Tf {size} 0 0 {size} {x} {792 - y} Tm ({text}) Tj ET"


def column(x, y, texts, **style):
    return [line(x, y + 12 * number, text, **style) for number, text in enumerate(texts)]


def pdf(*pages, trailer=""):
    """A page is a list of drawing commands."""
    fonts = {"Body": "Helvetica", "Code": "Courier"}
    resources = " ".join(
        f"/{k} <</Type/Font/Subtype/Type1/BaseFont/{v}>>" for k, v in fonts.items()
    )
    kids = " ".join(f"{3 + 2 * number} 0 R" for number in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>"]
    for commands in map("\n".join, pages):
        objects += [
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents {len(objects) + 2} 0 R"
            f"/Resources<</Font<<{resources}>>>>>>",
            f"<</Length {len(commands)}>>\nstream\n{commands}\nendstream",
        ]
    body, places = "%PDF-1.4\n", "0000000000 65535 f \n"
    for number, value in enumerate(objects, start=1):
        places += f"{len(body):010d} 00000 n \n"
        body += f"{number} 0 obj\n{value}\nendobj\n"
    size = len(objects) + 1
    end = f"trailer\n<</Size {size}/Root 1 0 R{trailer}>>\nstartxref\n{len(body)}\n%%EOF\n"
    return f"{body}xref\n0 {size}\n{places}{end}".encode("latin-1")
