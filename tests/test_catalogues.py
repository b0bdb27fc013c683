"""One small sky, written in the formats of the archives. Each must read as the same sky."""

import math
import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from refute.claims.sphere.object_types import object_type
from refute.claims.sphere.objects_file import read_objects
from refute.harness import RefuteError


def star(n):
    h, m, s = n, (7 * n + 3) % 60, (11 * n) % 60 + 0.5
    d, am, arcs = abs(n - 11) * 7, (13 * n + 18) % 60, (17 * n) % 60
    sign = "-" if n <= 11 else "+"  # the twelfth is at −00°
    ra, dec = 15 * (h + m / 60 + s / 3600), float(f"{sign}1") * (d + am / 60 + arcs / 3600)
    return {
        "n": n + 1,
        "ra": ra,
        "dec": dec,
        "hours": ra / 15,
        "ra_rad": math.radians(ra),
        "dec_rad": math.radians(dec),
        "old": (ra + 359.3) % 360,
        "sign": sign,
        "h": f"{h:02}",
        "m": f"{m:02}",
        "s": f"{s:04.1f}",
        "d": f"{d:02}",
        "am": f"{am:02}",
        "arcs": f"{arcs:02}",
        "hms": f"{h:02} {m:02} {s:04.1f}",
        "dms": f"{sign}{d:02} {am:02} {arcs:02}",
    }


STARS = [star(n) for n in range(24)]
SPLIT = "{h},{m},{s},{sign}{d},{am},{arcs}"
COORD = "coord1 (ICRS,J2000/2000)"
SIMBAD_HEADER = f"# | identifier |typ|coord3 (FK4,B1950/1950)| {COORD} |#bib\n--|---|---|---|---|--"
CLEAN = "name,ra,dec,notes", "Obj {n},{ra},{dec},fine"


def read(head, row, foot="", *, changed=None, stars=STARS):
    """`changed` has other rows to write for some of the stars, by their numbers."""
    rows = [(changed or {}).get(s["n"], row).format(**s) for s in stars]
    Path("o.csv").write_text("\n".join([head, *rows, foot]), encoding="utf-8")
    return read_objects(Path("o.csv"))


def assert_positions(catalogue, stars=STARS):
    expected = [[s["ra"] for s in stars], [s["dec"] for s in stars]]
    np.testing.assert_allclose([catalogue.longitude, catalogue.latitude], expected, atol=1e-5)


def case(name, head, row, foot="", *, first="Obj 1", kind="other"):
    return pytest.param(SimpleNamespace(text=(head, row, foot), first=first, kind=kind), id=name)


FORMATS = [
    case("SIMBAD TAP", "main_id,otype,ra,dec", '"NAME Obj {n}","PM*",{ra},{dec}', kind="star"),
    case("astroquery", "MAIN_ID,RA,DEC,RA_PREC,OTYPE", "Obj   {n},{hms},{dms},9,Galaxy"),
    *(
        case(
            f"SIMBAD list {mark!r}",
            "C.D.S.  -  SIMBAD4\n\nVmag < 2\n--------\n\nNumber of objects : 24\n\n"
            + SIMBAD_HEADER.replace("|", mark),
            "{n} |*  Obj {n}  |V* |01 00 00 +01 00 00|{hms} {dms}  |  7".replace("|", mark),
            "=" * 80,
            kind="star",
        )
        for mark in "|\t;"
    ),
    case("SIMBAD commas", f"identifier,{COORD}", "Obj {n},{ra} {dec}"),
    case(
        "VizieR",
        "#\n#   VizieR\n"
        + "#Column\tRAJ2000\t(A10)\tRight ascension, J2000\n" * 60
        + "\n_RAJ2000\t_DEJ2000\tName\tRAB1950\tRAJ2000\te_RAJ2000\tDEJ2000\tRA_ICRS\tDE_ICRS\n"
        'deg\tdeg\t \tdeg\t"h:m:s"\ts\t"d:m:s"\tdeg\tdeg\n---\t---\t---\t-\t---\t-\t---\t---\t---',
        "{ra}\t{dec}\tObj {n}  \t{old}\t{hms}\t0.1\t{dms}\t{ra}\t{dec}",
        "\n#END#",
    ),
    case("units row", "Name;RA;Dec\n;(hours);(deg)", "Obj {n};{hours};{dec}"),
    case(
        "Yale",
        "HR,Name,RAh1900,RAm1900,DE-1900,DEd1900,RAh,RAm,RAs,DE-,DEd,DEm,DEs,GLON,GLAT",
        "{n},,1,2,+,3,{h},{m},{s},{sign},{d},{am},{arcs},5,6",
        first="HR 1",
    ),
    case(
        "OpenNGC",
        "Name;Type;RA;Dec;Pm-RA;Pm-Dec;M;NGC;Common names",
        "NGC{n:04};**;{h}:{m}:{s};{sign}{d}:{am}:{arcs};1;2;;;",
        first="NGC0001",
        kind="star",
    ),
    case("no units", "name,ra,dec\n,-,-", "Obj {n},{ra},{dec}"),
    case("radians", "name,ra_rad,dec_rad", "Obj {n},{ra_rad},{dec_rad}"),
    case(
        "IAU",
        "# Star names, with notes\n"
        "#Name/ASCII   Name/Diacritics Designation #   mag     HD  RA(J2000)  Dec(J2000) Date",
        "Obj Major {n:<3} Öbj Major {n:<5} HR {n:<8}    -1.45      _ {ra:10.6f} {dec:10.6f} 2016",
        "#\n# Notes, at the end",
        first="Öbj Major 1",
    ),
    case(
        "HYG", '"id","hip","bf","proper","ra","dec"', '{n},{n},"","",{hours},{dec}', first="HIP 1"
    ),
    case(
        "Messier",
        "M,NGC,Type,Right ascension (J2000),Declination (J2000),Common name",
        '{n},7,Supernova remnant,{h}h {m}m {s}s,"{sign}{d}° {am}\' {arcs}""",–',
        first="M1",
    ),
    case(
        "Gaia",
        "designation,source_id,ra,ra_error,dec,dec_error,l,b",
        "Gaia DR3 {n},{n},{ra},0.1,{dec},0.1,1,2",
        first="Gaia DR3 1",
    ),
    case(
        "exoplanets",
        "# COLUMN ra: RA [deg]\n" * 300 + "pl_name,hostname,rastr,ra,decstr,dec",
        "Obj {n} b,Obj,{h}h{m}m{s}s,{ra},{sign}{d}d{am}m{arcs}s,{dec}",
        first="Obj 1 b",
    ),
    case("Markdown", "| Name | RA | Dec |\n|:---|---|---|", "| Obj {n} | {hms} | {dms} |"),
    *(
        case(headings, f"name,{headings}", "Obj {n}," + SPLIT)
        for headings in [
            "ra_h,ra_m,ra_s,dec_d,dec_m,dec_s",
            "RA hr,RA min,RA sec,Dec deg,Dec arcmin,Dec arcsec",
            "RA (h),RA (m),RA (s),Dec (°),Dec (′),Dec (″)",
            "RA,m,s,Dec,m,s",
            "RA,,,Dec,,,notes",
            "RA,RA,RA,Dec,Dec,Dec\n,h,min,s,deg,arcmin,arcsec",
        ]
    ),
]


@pytest.mark.parametrize("published", FORMATS)
def test_a_catalogue_loads_as_published(published):
    catalogue = read(*published.text)
    assert_positions(catalogue)
    assert (catalogue.names[0], set(catalogue.kinds)) == (published.first, {published.kind})


def test_a_placeholder_beyond_its_heading_stays_in_its_column():
    row = "Obj {n:<3} 123456 {ra:10.6f} {dec:10.6f}"
    changed = {20: row.replace("123456", "     -")}
    assert_positions(read("Name    HD     RA(J2000)  Dec(J2000)", row, changed=changed))


def test_a_first_row_above_a_rule_is_not_a_row_of_units():
    row = "Obj {n},{h}h{m}m{s}s,{sign}{d}d{am}m{arcs}s"
    assert_positions(read("name,ra,dec", row, changed={1: row + "\n---,---,---"}))


def test_a_minus_on_the_minutes_is_the_whole_angles():
    row = "Obj {n},{ra},{sign}{d},{am},{arcs}"
    changed = {12: "Obj {n},{ra},0,-{am},{arcs}"}
    assert_positions(read("name,ra,dec_d,dec_m,dec_s", row, changed=changed))


def test_an_archives_own_unit_settles_small_right_ascensions():
    stars = [s | {"ra": s["hours"]} for s in STARS]
    assert_positions(read("source_id,ra,dec", "{n},{ra},{dec}", stars=stars), stars)


def test_a_missing_or_shared_name_gives_way_to_a_catalogue_number():
    pair = "{n},Castor,{ra},{dec}"
    changed = {2: "{n},,{ra},{dec}", 3: pair, 4: pair}
    catalogue = read("HR,Name,RA,Dec", "{n},Obj {n},{ra},{dec}", changed=changed)
    assert catalogue.names[:5] == ["Obj 1", "HR 2", "HR 3", "HR 4", "Obj 5"]


@pytest.mark.parametrize(
    "notes",
    [
        ('"bright', "fine"),
        ('"bright', '"red, double"'),
        ('12" wide', '3"'),
        ('"two\nlines"', '"A" b'),
    ],
)
def test_a_quote_in_a_note_loses_no_row(notes):
    changed = {n: "Obj {n},{ra},{dec}," + note for n, note in zip((5, 9), notes, strict=True)}
    assert_positions(read(*CLEAN, changed=changed))


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        (
            {5: 'A,1,2,"bright', 9: 'B,3,4,12"'},
            "line 6: a quote opens a cell that runs on to line 10",
        ),
        ({5: '"A,1,2,fine'}, "line 6: the name '\"A' has a stray quote"),
        ({5: 'A,1,2,"red, double'}, "line 6: a quote opens a cell and is never closed"),
        ({5: 'A,"1,2,fine'}, "line 6: '\"1' is not an angle"),
        ({5: ",1,2,fine"}, "line 6: the row has no name"),
        ({5: "A,,,fine"}, "line 6: '' is not an angle, so the row has no RA"),
        ({5: "A,1"}, "line 6: 2 cells"),
        ({5: "#A,1,2,fine"}, "line 6: '#A' looks commented out"),
        ({1: "Sol,0,0,fine"}, "line 2: Sol has no fixed position"),
    ],
)
def test_a_bad_row_is_named_and_never_dropped(changed, message):
    with pytest.raises(RefuteError, match=re.escape(message)):
        read(*CLEAN, changed=changed)


@pytest.mark.parametrize(
    ("head", "row", "message"),
    [
        ("name,RA1950,DE1950", "Obj {n},{ra},{dec}", "line 1: no column holds RA for J2000"),
        ("name,RA (J2000),Dec (B1950)", "Obj {n},{ra},{dec}", "no column holds Dec"),
        ("name,GLON,GLAT", "Obj {n},{ra},{dec}", "no column holds RA"),
        ("name;coord1 (Gal,J2000/2000)", "Obj {n};{ra} {dec}", "no column holds RA"),
        ("name,ra,dec,equinox", "Obj {n},{ra},{dec},B1950", "line 2: the position is for B1950"),
        ("name,ra,dec", "Obj {n},{ra_rad},{dec_rad}", "For radians"),
        ("name,ra,dec,dec", "Obj {n},{ra},{dec},5", "line 2: Dec is .* but 5"),
        ("name,ra_h,ra_m,dec", "Obj {n},{hours},{m},{dec}", "line 2: .* should be a whole number"),
        ("name,ra_h,ra_m,dec", "Obj {n},{h},75,{dec}", "line 2: '00:75' is not an angle"),
        ("name,ra_h,ra_time_m,dec", "Obj {n},{h},{m},{dec}", "may hold its minutes"),
        ("id,name,ra,dec", "{n},,{ra},{dec}", "line 2: the row has no name"),
        ("name  ra dec", "Obj{n} {ra} {dec}", "line 2: .* stands under two headings"),
    ],
)
def test_an_ambiguous_catalogue_is_refused(head, row, message):
    with pytest.raises(RefuteError, match=message):
        read(head, row)


TYPES = {
    "star": "*|**|V*|SB*|s*r|HighPM*|Star|STARS|Double Star.|Star in cluster|Red supergiant|RedSG"
    "|WhiteDwarf|EclBin|RRLyrae|Variable Star of Mira Cet type|Eclipsing binary|Nova|A1V",
    "constellation": "constellation|Zodiac Constellation|constellation (southern)",
    "other": "|G|OCl|Cl*|*Ass|Cluster*|Star cluster|Cluster of Stars|Association of stars|SNR"
    "|Star cloud|Dwarf galaxy|Supernova|Star forming region|stra",
}


@pytest.mark.parametrize("kind", TYPES)
def test_codes_and_descriptions_give_the_papers_types(kind):
    assert [text for text in TYPES[kind].split("|") if object_type(text) != kind] == []
