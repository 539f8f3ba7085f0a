//! Reading on a real device, with an untrained network, through this crate's names and those of `ocrtrain_recognise`.

use std::path::Path;

use ocrtrain_cpu::{Cpu, InstructionSet};
use ocrtrain_data::{Image, Line, Origin, Scaled};
use ocrtrain_model::Model;
use ocrtrain_nn::Network;
use ocrtrain_text::{Codec, Order};
use ocrtrain_train::{Error, Evaluation, Misreading, Recogniser};

const HEIGHT: usize = 4;

fn load() -> (Network<Cpu>, Model) {
    let model = Model::new("[1,4,0,1 S4,1 Ct1,1,8 O1c#]".parse().unwrap(), Codec::from_texts(["ab"]), 0).unwrap();
    let network = Network::new(&model, Cpu::lanes(InstructionSet::available()[0], 1)).unwrap();
    (network, model)
}

fn stripes(width: usize) -> Image {
    Image::grey(width, (0..width * HEIGHT).map(|pixel| (pixel * 37) as u8).collect()).unwrap()
}

fn too_wide() -> Image {
    stripes(40_000)
}

#[test]
fn each_image_has_its_own_result_in_every_chunk() {
    let (mut network, model) = load();
    let mut recogniser = Recogniser::new(&mut network, &model).into_inner();
    let unusable = [0, 127, 128, 200];
    let image = |index: usize| if unusable.contains(&index) { too_wide() } else { stripes(5 + index % 20) };
    let images: Vec<Image> = (0..300).map(image).collect();

    let results = recogniser.recognise(&images).unwrap();
    assert_eq!(results.len(), images.len());
    for (image, result) in images.iter().zip(results) {
        match Scaled::new(image, HEIGHT) {
            Ok(scaled) => assert_eq!(recogniser.read(&[scaled]).unwrap(), [result.unwrap().text]),
            Err(problem) => assert_eq!(result, Err(problem)),
        }
    }
}

#[test]
fn this_crates_evaluation_agrees_with_the_one_that_it_wraps() -> Result<(), Error> {
    // The alphabet has no `x`, so the first line is certain to be misread.
    let line = |image: Image| Line::new(&image, "x", Order::Logical, Origin::file(Path::new("line.png"))).unwrap();
    let lines = [line(stripes(10)), line(too_wide())];
    let (mut network, model) = load();
    let mut evaluation: Evaluation = Recogniser::<Cpu>::new(&mut network, &model).evaluate(&lines)?;
    assert_eq!(evaluation.lines, 1);
    assert_eq!(evaluation.skipped.len(), 1);
    assert_eq!(evaluation.worst().len(), 1);

    evaluation.add(&lines[0], "y".repeat(50));
    let worst: Vec<&Misreading> = evaluation.worst();
    assert_eq!(worst.len(), 2);
    assert_eq!(worst[0].edits, 50);
    let wrapped: &ocrtrain_recognise::Evaluation = &evaluation;
    assert_eq!(wrapped.lines, 2);
    assert_eq!(wrapped.errors, evaluation.errors);
    assert_eq!(wrapped.skipped, evaluation.skipped);
    Ok(())
}
