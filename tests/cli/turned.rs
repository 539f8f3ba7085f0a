//! A line is cut as it lies, however its page is skewed or turned.

use image::{GrayImage, Luma};

use crate::support::Scratch;

const SIDE: u32 = 700;
const HALF_LENGTH: f32 = 250.0;
const HALF_HEIGHT: f32 = 15.0;

/// Writes a page with one line, turned clockwise about the page's centre, and its PAGE file. The line's first quarter
/// is black, and so is the upper half of its last quarter.
fn write_page(dir: &Scratch, name: &str, degrees: f32) {
    let (sin, cos) = degrees.to_radians().sin_cos();
    let centre = SIDE as f32 / 2.0;
    let shade = |x: u32, y: u32| {
        let (x, y) = (x as f32 - centre, y as f32 - centre);
        let (along, down) = (x * cos + y * sin, y * cos - x * sin);
        let is_inked = along < -HALF_LENGTH / 2.0 || (along > HALF_LENGTH / 2.0 && down < 0.0);
        Luma([if is_inked && along.abs() < HALF_LENGTH && down.abs() < HALF_HEIGHT { 0 } else { 255 }])
    };
    let points = |points: &[(f32, f32)]| {
        let on_page = |&(along, down): &(f32, f32)| {
            let (along, down) = (along * HALF_LENGTH, down * HALF_HEIGHT);
            format!("{:.0},{:.0}", centre + along * cos - down * sin, centre + along * sin + down * cos)
        };
        points.iter().map(on_page).collect::<Vec<_>>().join(" ")
    };
    let outline = points(&[(-1.0, -1.0), (1.0, -1.0), (1.0, 1.0), (-1.0, 1.0)]);
    let baseline = points(&[(-1.0, 0.7), (1.0, 0.7)]);
    dir.write(
        &format!("{name}.xml"),
        format!(
            r#"<PcGts><Page imageWidth="{SIDE}" imageHeight="{SIDE}"><TextRegion><TextLine><Coords points="{outline}"/>
            <Baseline points="{baseline}"/><TextEquiv><Unicode>some words</Unicode></TextEquiv></TextLine></TextRegion></Page></PcGts>"#
        ),
    );
    GrayImage::from_fn(SIDE, SIDE, shade).save(dir.path(&format!("{name}.png"))).unwrap();
}

#[test]
fn every_skew_and_turn_gives_the_upright_line() {
    let dir = Scratch::new();
    for degrees in [0.0, 2.0, -3.0, 12.0, 44.0, 90.0, 93.0, 180.0, 270.0] {
        write_page(&dir, "page", degrees);
        let image = dir.lines("page.xml")[0].image().unwrap();
        let (width, height) = (image.width(), image.height());
        assert!((490..=540).contains(&width) && (28..=44).contains(&height), "{degrees}: {width} x {height}");
        let is_black = |(x, y): (usize, usize)| image.pixels()[height * y / 8 * width + width * x / 8] < 128;
        assert_eq!(
            [(1, 3), (1, 5), (4, 4), (7, 3), (7, 5)].map(is_black),
            [true, true, false, true, false],
            "{degrees}"
        );
    }
}
