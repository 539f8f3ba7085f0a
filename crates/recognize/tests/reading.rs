//! Reading on a real device, with an untrained network.

use ocrtrain_cpu::{Cpu, InstructionSet};
use ocrtrain_image::{Image, Scaled};
use ocrtrain_model::Model;
use ocrtrain_nn::Network;
use ocrtrain_recognize::Recognizer;
use ocrtrain_text::Codec;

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
    let mut recognizer = Recognizer::on(&mut network, &model);
    let unusable = [0, 127, 128, 200];
    let image = |index: usize| if unusable.contains(&index) { too_wide() } else { stripes(5 + index % 20) };
    let images: Vec<Image> = (0..300).map(image).collect();

    let results = recognizer.recognize(&images, &Default::default()).unwrap();
    assert_eq!(results.len(), images.len());
    for (image, result) in images.iter().zip(results) {
        match Scaled::new(image, HEIGHT) {
            Ok(scaled) => assert_eq!(recognizer.read(&[scaled]).unwrap(), [result.unwrap().text]),
            Err(problem) => assert_eq!(result, Err(problem)),
        }
    }
}
