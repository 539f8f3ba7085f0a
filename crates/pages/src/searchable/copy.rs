//! Copies a page of another PDF as a form, with the bytes of its pictures and fonts as they are.
//!
//! Only the invisible text of an earlier OCR is left out, as every word would otherwise be found twice.

use std::collections::HashMap;
use std::io::{self, Write};

use hayro::hayro_syntax::content::UntypedIter;
use hayro::hayro_syntax::object::{self, Dict, MaybeRef, ObjRef, Object, Stream};
use hayro::hayro_syntax::page::Page;
use pdf_writer::{Chunk, Content, Filter, Name, Null, Obj, Rect, Ref, Str};

use super::objects::{Objects, compress};

/// These keys lead out of a page, to all others.
const LINKS: [&[u8]; 2] = [b"Parent", b"P"];
const LENGTH: &[u8] = b"Length";
/// These keys say how a stream is encoded.
const ENCODING: [&[u8]; 3] = [LENGTH, b"Filter", b"DecodeParms"];
const INVISIBLE_MODE: i64 = 3;
/// A page takes its resources from no more than this many levels above it.
const MAX_ANCESTORS: usize = 64;

/// Copies pages of one file. What they share is copied once.
#[derive(Default)]
pub(super) struct Copier {
    numbers: HashMap<ObjRef, Ref>,
    /// The objects that have been given a number, and have not been written yet.
    waiting: Vec<(ObjRef, Ref)>,
}

impl Copier {
    /// Returns a form that draws the page upright, from the origin on.
    pub fn copy(
        &mut self,
        page: &Page,
        objects: &mut Objects,
        out: &mut dyn Write,
        release_memory: impl Fn(),
    ) -> io::Result<Ref> {
        let contents = page.page_stream().unwrap_or_default();
        let contents = compress(without_invisible_text(contents).as_deref().unwrap_or(contents))?;
        let ancestors = std::iter::successors(Some(page.raw().clone()), |node| node.get::<Dict>(b"Parent"));
        let resources = ancestors.take(MAX_ANCESTORS).find_map(|node| node.get_raw::<Object>(b"Resources"));
        let form = objects.reserve();
        objects.write(form, out, |chunk, objects| {
            let area = page.intersected_crop_box();
            let mut form = chunk.form_xobject(form, &contents);
            form.bbox(Rect::new(area.x0 as f32, area.y0 as f32, area.x1 as f32, area.y1 as f32))
                .matrix(page.initial_transform(false).as_coeffs().map(|number| number as f32))
                .filter(Filter::FlateDecode);
            for (key, value) in [(&b"Resources"[..], resources), (b"Group", page.raw().get_raw(b"Group"))] {
                value.into_iter().for_each(|value| self.value(value, form.insert(Name(key)), objects));
            }
        })?;

        while let Some((old, new)) = self.waiting.pop() {
            match page.xref().get::<Object>(old.into()) {
                Some(Object::Stream(stream)) => self.stream(&stream, new, objects, out)?,
                Some(object) => {
                    objects.write(new, out, |chunk, objects| self.object(&object, chunk.indirect(new), objects))?
                }
                None => objects.write(new, out, |chunk, _| chunk.indirect(new).primitive(Null))?,
            }
            release_memory();
        }
        Ok(form)
    }

    fn stream(&mut self, stream: &Stream, id: Ref, objects: &mut Objects, out: &mut dyn Write) -> io::Result<()> {
        let is_form = stream.dict().get::<object::Name>(b"Subtype").as_deref() == Some(b"Form");
        let changed = is_form.then(|| without_invisible_text(&stream.decoded().ok()?)).flatten();
        let changed = changed.map(|contents| compress(&contents)).transpose()?;
        objects.write(id, out, |chunk: &mut Chunk, objects| match &changed {
            Some(contents) => {
                self.entries(stream.dict(), &ENCODING, chunk.stream(id, contents).filter(Filter::FlateDecode), objects)
            }
            None => self.entries(stream.dict(), &[LENGTH], &mut chunk.stream(id, &stream.raw_data()), objects),
        })
    }

    fn entries(&mut self, from: &Dict, except: &[&[u8]], to: &mut pdf_writer::Dict, objects: &mut Objects) {
        for (key, value) in from.entries().filter(|(key, _)| !except.contains(&&**key) && !LINKS.contains(&&**key)) {
            self.value(value, to.insert(Name(&key)), objects);
        }
    }

    fn value(&mut self, value: MaybeRef<Object>, to: Obj, objects: &mut Objects) {
        match value {
            MaybeRef::NotRef(object) => self.object(&object, to, objects),
            MaybeRef::Ref(old) => to.primitive(*self.numbers.entry(old).or_insert_with(|| {
                let new = objects.reserve();
                self.waiting.push((old, new));
                new
            })),
        }
    }

    fn object(&mut self, object: &Object, to: Obj, objects: &mut Objects) {
        match object {
            Object::Boolean(value) => to.primitive(*value),
            Object::Number(number) if f64::from(number.as_i64() as i32) == number.as_f64() => {
                to.primitive(number.as_i64() as i32)
            }
            Object::Number(number) => to.primitive(number.as_f32()),
            Object::String(string) => to.primitive(Str(string.as_bytes())),
            Object::Name(name) => to.primitive(Name(name)),
            Object::Dict(dict) => self.entries(dict, &[], &mut to.dict(), objects),
            Object::Array(array) => {
                let mut items = to.array();
                array.raw_iter().for_each(|item| self.value(item, items.push(), objects));
            }
            Object::Null(_) | Object::Stream(_) => to.primitive(Null),
        }
    }
}

/// Returns `None` if there is no invisible text, or if the contents hold a picture, which must keep its bytes.
fn without_invisible_text(contents: &[u8]) -> Option<Vec<u8>> {
    let mut kept = Content::new();
    let (mut is_invisible, mut saved, mut has_changed) = (false, Vec::new(), false);
    let mut instructions = UntypedIter::new(contents);
    while let Some(instruction) = instructions.next() {
        let operator = std::str::from_utf8(instruction.operator).ok()?;
        match operator {
            "BI" => return None,
            "q" => saved.push(is_invisible),
            "Q" => is_invisible = saved.pop().unwrap_or(false),
            "Tr" => {
                is_invisible = instruction
                    .operands()
                    .any(|mode| matches!(mode, Object::Number(mode) if mode.as_i64() == INVISIBLE_MODE))
            }
            "Tj" | "TJ" | "'" | "\"" if is_invisible => {
                has_changed = true;
                continue;
            }
            _ => {}
        }
        let mut operation = kept.op(operator);
        // Operands refer to no other object.
        instruction
            .operands()
            .for_each(|operand| Copier::default().object(operand, operation.obj(), &mut Objects::default()));
    }
    has_changed.then(|| kept.finish().into_vec())
}
