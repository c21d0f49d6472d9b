"""Draws small PDFs. Heights are measured from the top of the page, as one reads."""

import io

import pypdfium2
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

from research_agent.documents.blocks import sentences
from research_agent.documents.pdf.reader import read_pdf

WIDTH, HEIGHT = 600, 800
BOLD = "Helvetica-Bold"


class Sheet:
    def __init__(self, title="", **options):
        self._out = io.BytesIO()
        self.canvas = Canvas(self._out, (WIDTH, HEIGHT), **options)
        self.canvas.setTitle(title)

    def put(self, x, y, text, size=10, font="Helvetica", grey=0, mode=0, align=0):
        """`align` is 0 for left, 0.5 for centred and 1 for right. Returns where the text ends."""
        width = self.canvas.stringWidth(text, font, size)
        self.canvas.saveState()
        self.canvas.setFont(font, size)
        self.canvas.setFillGray(grey)
        self.canvas.drawString(x - align * width, HEIGHT - y, text, mode=mode)
        self.canvas.restoreState()
        return x + (1 - align) * width

    def lines(self, x, y, text, step=12, **style):
        for at, line in enumerate(text.split("\n")):
            self.put(x, y + at * step, line, **style)
        return self

    def row(self, y, label, *cells, x=50, places=(300, 380, 460, 540), **style):
        self.put(x, y, label, **style)
        for place, cell in zip(places, cells, strict=False):
            self.put(place, y, cell, align=1, **style)

    def rule(self, left, top, right, bottom=None):
        self.canvas.setLineWidth(0.5)
        self.canvas.line(left, HEIGHT - top, right, HEIGHT - (bottom or top))

    def fill(self, left, top, right, bottom, grey):
        self.canvas.setFillGray(grey)
        self.canvas.rect(left, HEIGHT - bottom, right - left, bottom - top, stroke=0, fill=1)

    def scan(self, original, degrees=0):
        """Covers the page with a picture of another sheet."""
        picture = pypdfium2.PdfDocument(original.data())[0].render(2.5, grayscale=True).to_pil()
        self.canvas.drawImage(ImageReader(picture.rotate(degrees, 3, fillcolor=255)), 0, 0, WIDTH, HEIGHT)
        return self

    def turn(self):
        self.canvas.showPage()
        return self

    def data(self):
        if not self._out.tell():
            self.canvas.save()
        return self._out.getvalue()

    def read(self):
        return sentences(read_pdf(self.data()).blocks)

    def texts(self):
        return [each.text for each in self.read()]


def with_font(drawing, font):
    """A page whose one font is given as PDF source."""
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        "<< /Type /Pages /Count 1 /Kids [3 0 R] >>",
        "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 600 800] /Contents 4 0 R "
        f"/Resources << /Font << /F {font} >> >> >>",
        f"<< /Length {len(drawing)} >>\nstream\n{drawing}\nendstream",
    ]
    body = "".join(f"{number} 0 obj\n{content}\nendobj\n" for number, content in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<< /Root 1 0 R >>\n%%EOF".encode()
