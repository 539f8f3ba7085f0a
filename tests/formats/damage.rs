//! Damaged files give errors, never a panic.

use std::path::Path;

use ocrtrain_data::{boxes, lstmf, records};
use ocrtrain_files::Origin;
use ocrtrain_image::Image;
use ocrtrain_model::{Container, Model, NetworkFile, Spec};
use ocrtrain_text::Unicharset;
use ocrtrain_train::Checkpoint;
use proptest::prelude::*;
use proptest::sample::Index;

use crate::seeded;
use crate::support::{Scratch, sample};

/// A sample with a few bytes changed, mostly near its ends, where the structure is.
fn damaged(name: &str) -> impl Strategy<Value = Vec<u8>> + use<> {
    let whole = sample(name);
    let byte = prop_oneof![any::<u8>(), Just(0), Just(255), Just(127)];
    prop::collection::vec((any::<Index>(), 0..3, byte), 1..4).prop_map(move |changes| {
        let mut bytes = whole.clone();
        for (index, region, byte) in changes {
            let near_an_end = index.index(bytes.len().min(1200));
            let at = match region {
                0 => index.index(bytes.len()),
                1 => near_an_end,
                _ => bytes.len() - 1 - near_an_end,
            };
            bytes[at] = byte;
        }
        bytes
    })
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn models(
        bytes in damaged("stock/latin-tiny-int.traineddata"),
        network in damaged("stock/latin-tiny.checkpoint"),
        cut: Index,
    ) {
        if let Ok(model) = Model::from_traineddata(&bytes) {
            prop_assert!(model.to_traineddata(model.precision()).is_ok());
            let _ = model.language();
        }
        prop_assert!(NetworkFile::from_bytes(&network[..cut.index(20_000)]).is_err());
        if let Ok(network) = NetworkFile::from_bytes(&network) {
            let again = NetworkFile::from_bytes(&network.to_bytes(network.precision()).unwrap()).unwrap();
            prop_assert_eq!(again.spec(), network.spec());
        }
    }

    #[test]
    fn dictionaries(edges in prop::collection::vec((0..128u64, 0..8u64, 0..12u64), 0..12)) {
        // The header of a word graph is a magic number, the size of the alphabet and the number of edges.
        let mut graph = [&42i16.to_le_bytes()[..], &100u32.to_le_bytes(), &(edges.len() as u32).to_le_bytes()].concat();
        graph.extend(edges.iter().flat_map(|(id, flags, target)| (id | flags << 7 | target << 10).to_le_bytes()));
        let mut file = Container::from_bytes(&sample("stock/latin-tiny-int.traineddata")).unwrap();
        file.replace("lstm-word-dawg", graph).unwrap();
        if let Ok(language) = Model::from_traineddata(&file.to_bytes()).unwrap().language() {
            prop_assert!(language.words.len() < 1 << edges.len() && language.words.iter().all(|word| !word.is_empty()));
        }
    }

    #[test]
    fn checkpoints(bytes in damaged("v1/checkpoint.safetensors")) {
        let whole = sample("v1/checkpoint.safetensors");
        // The tensors follow the header, whose length is in the first eight bytes.
        let tensors = 8 + u64::from_le_bytes(whole[..8].try_into().unwrap()) as usize;
        prop_assert!(<Checkpoint>::from_bytes(&bytes).is_err() || bytes[tensors..] == whole[tensors..]);
    }

    #[test]
    fn line_records(bytes in damaged("v1/lines.arrow")) {
        let dir = Scratch::new();
        dir.write(records::FILE_NAME, bytes);
        let dataset = dir.dataset("");
        prop_assert!(dataset.lines.len() == 2 || !dataset.skipped.is_empty());
    }

    #[test]
    fn kraken_files(bytes in damaged("kraken/lines.arrow")) {
        let dir = Scratch::new();
        dir.write("kraken.arrow", bytes);
        let dataset = dir.dataset("kraken.arrow");
        prop_assert!(dataset.lines.len() == 2 || !dataset.skipped.is_empty());
    }

    #[test]
    fn lstmf_files(bytes in damaged("stock/arabic.lstmf")) {
        if let Ok(dataset) = lstmf::parse(bytes, &Origin::file(Path::new("x"))) {
            prop_assert_eq!(dataset.lines.len() + dataset.skipped.len(), 2);
        }
    }

    #[test]
    fn tiff_files(bytes in damaged("stock/hindi.tif")) {
        if let Ok(image) = Image::decode(&bytes) {
            prop_assert!(image.pixels().len() >= image.width() * image.height());
        }
    }

    #[test]
    fn text_formats(
        boxes in damaged("stock/arabic.box"),
        unicharset in damaged("stock/latin.unicharset"),
        vgsl in "\\[1,[0-9]{1,3},0,1([CMpSLtfbxys0-9, ]{0,14})O1c\\]",
    ) {
        if let Ok(lines) = boxes::parse(&String::from_utf8_lossy(&boxes)) {
            prop_assert!(lines.iter().all(|line| !line.is_empty()));
        }
        if let Ok(unicharset) = Unicharset::parse(&String::from_utf8_lossy(&unicharset)) {
            prop_assert_eq!(unicharset.texts().next(), Some(" "));
        }
        if let Ok(spec) = vgsl.parse::<Spec>() {
            prop_assert_eq!(spec.to_string().parse::<Spec>().unwrap(), spec);
        }
    }
}

#[test]
fn a_later_version_asks_for_an_upgrade() {
    let replaced = |name, old: &[u8], new: &[u8]| {
        let mut bytes = sample(name);
        while let Some(at) = bytes.windows(old.len()).position(|window| window == old) {
            bytes[at..][..old.len()].copy_from_slice(new);
        }
        bytes
    };
    let checkpoint = replaced("v1/checkpoint.safetensors", br#"version\":1"#, br#"version\":9"#);
    assert!(<Checkpoint>::from_bytes(&checkpoint).unwrap_err().to_string().contains("upgrade"));
    let dir = Scratch::new();
    dir.write("lines.arrow", replaced("v1/lines.arrow", b"\x01\0\0\x001\0", b"\x01\0\0\x003\0"));
    dir.run("ocrtrain inspect lines.arrow").exits(1).says("version 3").says("upgrade");
}
