//! A font whose glyphs are all blank and half an em wide. It only says which character each code stands for.

use std::collections::HashMap;
use std::io::{self, Write};

use pdf_writer::types::{CidFontType, FontFlags, SystemInfo, UnicodeCmap};
use pdf_writer::{Name, Rect, Ref, Str};

use super::objects::Objects;

/// The width of every glyph, in ems.
pub(super) const ADVANCE: f64 = 0.5;
const NAME: Name = Name(b"Invisible");
const SYSTEM: SystemInfo = SystemInfo { registry: Str(b"Adobe"), ordering: Str(b"Identity"), supplement: 0 };
/// These are in thousandths of an em.
const EM: i16 = 1000;
const ASCENT: i16 = 800;
const DESCENT: i16 = -200;
const WIDTH: i16 = (ADVANCE * EM as f64) as i16;

#[derive(Default)]
pub(super) struct Font {
    /// Codes are given out from 1 as characters are met.
    codes: HashMap<char, u16>,
}

impl Font {
    pub fn encode(&mut self, character: char) -> [u8; 2] {
        // An alphabet has fewer entries than there are codes.
        let next = u16::try_from(self.codes.len() + 1).unwrap_or(0);
        self.codes.entry(character).or_insert(next).to_be_bytes()
    }

    pub fn write(self, id: Ref, objects: &mut Objects, out: &mut dyn Write) -> io::Result<()> {
        let mut codes: Vec<(u16, char)> = self.codes.into_iter().map(|(character, code)| (code, character)).collect();
        codes.sort_unstable();
        let mut to_unicode = UnicodeCmap::new(Name(b"Custom"), SYSTEM);
        codes.iter().for_each(|&(code, character)| to_unicode.pair(code, character));
        let to_unicode = objects.add_stream(&to_unicode.finish(), out, |_| {})?;
        let all_to_glyph_1 = objects.add_stream(&[0, 1].repeat(codes.len() + 1), out, |_| {})?;
        let file = true_type();
        let file = objects.add_stream(&file, out, |stream| _ = stream.pair(Name(b"Length1"), file.len() as i32))?;
        let descriptor = objects.add(out, |chunk, id| {
            chunk
                .font_descriptor(id)
                .name(NAME)
                .flags(FontFlags::FIXED_PITCH | FontFlags::SYMBOLIC)
                .bbox(Rect::new(0.0, DESCENT.into(), WIDTH.into(), ASCENT.into()))
                .italic_angle(0.0)
                .ascent(ASCENT.into())
                .descent(DESCENT.into())
                .cap_height(ASCENT.into())
                .stem_v(80.0)
                .font_file2(file);
        })?;
        let glyphs = objects.add(out, |chunk, id| {
            chunk
                .cid_font(id)
                .subtype(CidFontType::Type2)
                .base_font(NAME)
                .system_info(SYSTEM)
                .font_descriptor(descriptor)
                .default_width(WIDTH.into())
                .cid_to_gid_map_stream(all_to_glyph_1);
        })?;
        objects.write(id, out, |chunk, _| {
            chunk
                .type0_font(id)
                .base_font(NAME)
                .encoding_predefined(Name(b"Identity-H"))
                .descendant_font(glyphs)
                .to_unicode(to_unicode);
        })
    }
}

/// A TrueType file with two glyphs and only the tables that a PDF needs. All fields are given as 16-bit words.
///
/// The second glyph is a diagonal without an area, from which some viewers take the size of a selection.
fn true_type() -> Vec<u8> {
    let bounds = [0, DESCENT, WIDTH, ASCENT];
    let glyph = [&[1][..], &bounds, &[1, 0, 0x0101, 0, WIDTH, DESCENT, EM]].concat();
    let tables: [(&[u8; 4], Vec<i16>); 6] = [
        (b"glyf", glyph.clone()),
        (b"head", [&[1, 0, 1, 0, 0, 0, 0x5F0F, 0x3CF5, 3, EM][..], &[0; 8], &bounds, &[0, 8, 2, 0, 0]].concat()),
        (b"hhea", [&[1, 0, ASCENT, DESCENT, 0, WIDTH, 0, 0, WIDTH, 1][..], &[0; 7], &[2]].concat()),
        (b"hmtx", vec![WIDTH, 0, WIDTH, 0]),
        (b"loca", vec![0, 0, glyph.len() as i16]),
        (b"maxp", [&[1, 0, 2, 2, 1, 0, 0, 1][..], &[0; 8]].concat()),
    ];
    let to_bytes = |words: &[i16]| -> Vec<u8> { words.iter().flat_map(|word| word.to_be_bytes()).collect() };
    let mut directory = to_bytes(&[1, 0, tables.len() as i16, 64, 2, 32]);
    let start = directory.len() + 16 * tables.len();
    let mut contents = Vec::new();
    for (tag, words) in tables {
        let mut table = to_bytes(&words);
        let length = table.len();
        table.resize(length.next_multiple_of(4), 0);
        let checksum = table.as_chunks().0.iter().fold(0u32, |sum, &word| sum.wrapping_add(u32::from_be_bytes(word)));
        directory.extend(tag);
        directory
            .extend([checksum, (start + contents.len()) as u32, length as u32].into_iter().flat_map(u32::to_be_bytes));
        contents.extend(table);
    }
    [directory, contents].concat()
}
