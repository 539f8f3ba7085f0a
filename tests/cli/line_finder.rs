//! Finding the lines of pages, and training a line finder.

use ocrtrain_layout::{Bounds, PageLayout, Point};

use crate::support::{Scratch, digits, repository, sample};

/// Renders `page.tif`, with its true lines, and returns their number.
fn render_page(dir: &Scratch) -> usize {
    let corpus = std::fs::read_to_string(repository("langdata/eng/eng.training_text")).unwrap();
    dir.write("text", corpus.split_whitespace().take(90).collect::<Vec<_>>().join(" "));
    dir.run("ocrtrain render --text text --outputbase true/page --font 'DejaVu Serif' --page-size 1500x1500").ok();
    dir.write("page.tif", dir.read("true/page.tif"));
    dir.lines("true/page.tif").len()
}

fn layout(dir: &Scratch, name: &str) -> PageLayout {
    PageLayout::open(&dir.path(name)).unwrap().remove(0)
}

#[test]
fn the_lines_of_a_page_are_found_in_order_whichever_side_it_lies_on() {
    let dir = Scratch::new();
    let count = render_page(&dir);
    let page = ocrtrain_image::Image::open(&dir.path("page.tif")).unwrap();
    dir.write("right.png", page.turned_right().to_png().unwrap());
    dir.write("left.png", page.turned_left().to_png().unwrap());
    image::GrayImage::from_pixel(900, 1200, image::Luma([240])).save(dir.path("blank.png")).unwrap();
    dir.write("broken.png", "not an image");
    dir.run("ocrtrain segment page.tif broken.png right.png left.png blank.png --output xml")
        .exits(1)
        .says("broken.png");

    let centres = |name: &str| -> Vec<Point> {
        layout(&dir, name).ordered_lines().map(|line| Bounds::of(&line.outline).centre()).collect()
    };
    let upright = centres("xml/page.xml");
    assert!(upright.len() == count && upright.is_sorted_by(|a, b| a.y < b.y), "{count}: {upright:?}");
    assert_eq!([centres("xml/right.xml").len(), centres("xml/left.xml").len()], [count; 2]);
    assert_eq!(centres("xml/blank.xml").len(), 0);
    assert_eq!(layout(&dir, "xml/page.xml").image_name, "../page.tif");
}

#[test]
fn a_finder_resumes_to_the_byte_and_reports_its_lines() {
    let dir = Scratch::new();
    dir.write("text", digits());
    dir.run("ocrtrain render --text text --layouts pages --max-pages 2").ok();
    let train = "ocrtrain train-segmenter pages --from builtin --max-crops 48 --checkpoint-every 0";
    dir.run(&format!("{train} --output whole")).ok();
    assert!(dir.text("whole/report.html").contains("<svg"));
    assert_ne!(
        dir.read("whole/segmenter.safetensors"),
        std::fs::read(repository("crates/segment/builtin.safetensors")).unwrap()
    );

    let running = dir.start(&format!("{train} --output parts"));
    crate::support::wait_until(|| dir.path("parts/checkpoint.safetensors").exists());
    drop(running);
    dir.run(&format!("{train} --output parts --resume")).ok();
    assert!(dir.read("parts/segmenter.safetensors") == dir.read("whole/segmenter.safetensors"));
    dir.run(&format!("{train} --output parts")).exits(1).says("--resume");
    dir.run("ocrtrain train-segmenter text --output nothing").exits(1);
}

#[test]
fn version_1_of_a_finder_and_of_its_checkpoint_open_and_damage_is_refused() {
    let dir = Scratch::new();
    let count = render_page(&dir);
    let mut finder = sample("v1/segmenter.safetensors");
    dir.write("finder", &finder);
    dir.write("checkpoint.safetensors", sample("v1/segmenter-checkpoint.safetensors"));
    for file in ["finder", "checkpoint.safetensors"] {
        dir.run(&format!("ocrtrain segment page.tif --segmenter {file} --format alto --output {file}.out")).ok();
        assert_eq!(layout(&dir, &format!("{file}.out/page.xml")).lines.len(), count);
    }
    *finder.last_mut().unwrap() ^= 1;
    dir.write("finder", finder);
    dir.run("ocrtrain segment page.tif --segmenter finder --output no").exits(1).says("finder: it is damaged");
}
