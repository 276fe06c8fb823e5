"""The directories of a TIFF file."""

from PIL.ExifTags import Base as Tag

from haarpoon.imaging import tags
from haarpoon.imaging.containers.contents import Contents
from haarpoon.imaging.facts import Kind

_READERS = {
    int(Tag.XMLPacket): tags.xmp_fields,
    int(Tag.IPTCNAA): tags.iptc_fields,
    int(Tag.ImageResources): tags.photoshop_fields,
}
_PHOTOSHOP_LAYERS = 37724
_GEOTIFF = (33550, 33922, 34264, 34735)


def walk_tiff(data: bytes, found: Contents) -> None:
    first = tags.Directory(data)
    found.bits = max(first.numbers(Tag.BitsPerSample), default=1)
    # An odd subfile type marks a smaller version of another page.
    found.pages = sum(not sum(page.numbers(Tag.NewSubfileType)) % 2 for page in first.pages())
    found.read(tags.exif_fields, data)
    for tag in first.entries:
        if tag in _READERS:
            found.read(_READERS[tag], first.raw(tag))
        elif tag == Tag.InterColorProfile:
            found.profile(first.raw(tag))
        elif tag == _PHOTOSHOP_LAYERS:
            found.hold(Kind.LAYERS, first.raw(tag))
        elif tag in _GEOTIFF:
            found.hold(Kind.PLACE, first.raw(tag))
    unnamed_channels = 0 in first.numbers(Tag.ExtraSamples)
    if Tag.SubIFDs in first.entries or unnamed_channels:
        found.hold(Kind.IMAGES, data)
