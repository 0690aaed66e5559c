use super::*;
use crate::testing::for_seeds;
use fastrand::Rng;

const LAYOUTS: [Layout; 3] = [Layout::Php, Layout::PhpBinary, Layout::PhpSerialize];
const RECEIPT: i64 = 1 << 30;
/// Text that a visitor might type, and that a parser which searched would take for the session's own syntax.
const MISLEADING: [&[u8]; 9] = [
    b"hits|i:999;",
    b"\x04hitsi:999;",
    b"s:4:\"hits\";i:999;",
    b"tally_move|i:1;",
    b"\";",
    b"}",
    b"R:1;",
    b"a:1:{",
    b"\0\xff\n",
];
/// A damaged session can hold an array that refers to itself, so the tests stop reading at this depth.
const DEEPEST: usize = 12;

/// A value as Tally can see it.
#[derive(Debug, Clone, PartialEq)]
enum Value {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(Vec<u8>),
    Array(Pairs),
    Object,
}

type Pairs = Vec<(Vec<u8>, Value)>;

/// Makes up values, and writes them as PHP would.
struct Writer<'r> {
    rng: &'r mut Rng,
    bytes: Vec<u8>,
    /// In the order of PHP's numbers. None for a value that nothing is to refer to.
    numbered: Vec<Option<Value>>,
}

impl Writer<'_> {
    fn write(&mut self, text: impl AsRef<[u8]>) {
        self.bytes.extend(text.as_ref());
    }

    fn write_string(&mut self, text: &[u8]) {
        self.write(format!("s:{}:\"", text.len()));
        self.write(text);
        self.write("\";");
    }

    fn write_key(&mut self, layout: Layout, key: &str) {
        match layout {
            Layout::Php => self.write(format!("{key}|")),
            Layout::PhpBinary => self.write(format!("{}{key}", char::from(key.len() as u8))),
            Layout::PhpSerialize => self.write_string(key.as_bytes()),
        }
    }

    fn misleading_text(&mut self) -> Vec<u8> {
        let mut text = Vec::new();
        for _ in 0..self.rng.usize(..4) {
            text.extend(self.rng.choice(MISLEADING).unwrap());
        }
        text
    }

    /// Writes a value with at most `levels` of arrays and objects in it, references aside.
    fn value(&mut self, levels: usize) -> Value {
        if self.rng.usize(..5) == 0
            && let Some(target) = self.reference()
        {
            return target;
        }
        let index = self.numbered.len();
        self.numbered.push(None);
        let value = if levels > 0 && self.rng.bool() {
            self.compound(levels - 1)
        } else {
            self.simple()
        };
        self.numbered[index] = Some(value.clone());
        value
    }

    fn reference(&mut self) -> Option<Value> {
        let index = self.rng.choice(0..self.numbered.len())?;
        let target = self.numbered[index].clone()?;
        if target == Value::Object && self.rng.bool() {
            self.numbered.push(None);
            self.write(format!("r:{};", index + 1));
        } else {
            self.write(format!("R:{};", index + 1));
        }
        Some(target)
    }

    fn simple(&mut self) -> Value {
        match self.rng.usize(..6) {
            0 => {
                self.write("N;");
                Value::Null
            }
            1 => {
                let flag = self.rng.bool();
                self.write(format!("b:{};", u8::from(flag)));
                Value::Bool(flag)
            }
            2 => {
                let number = self.rng.i64(..) >> self.rng.u32(..64);
                self.write(format!("i:{number};"));
                Value::Int(number)
            }
            3 => {
                let floats = [("-0.5", -0.5), ("1.0E+25", 1e25), ("INF", f64::INFINITY)];
                let (written, number) = self.rng.choice(floats).unwrap();
                self.write(format!("d:{written};"));
                Value::Float(number)
            }
            4 => {
                self.write("E:7:\"Suit:Up\";");
                Value::Object
            }
            _ => {
                let text = self.misleading_text();
                self.write_string(&text);
                Value::Text(text)
            }
        }
    }

    fn compound(&mut self, levels: usize) -> Value {
        match self.rng.usize(..4) {
            0 => {
                self.write("O:4:\"User\":");
                self.elements(levels);
                Value::Object
            }
            1 => {
                let start = self.bytes.len();
                self.value(levels);
                let payload = self.bytes.split_off(start);
                self.write(format!("C:3:\"Old\":{}:{{", payload.len()));
                self.write(payload);
                self.write("}");
                Value::Object
            }
            _ => {
                self.write("a:");
                Value::Array(self.elements(levels))
            }
        }
    }

    fn elements(&mut self, levels: usize) -> Pairs {
        let length = self.rng.usize(..4);
        self.write(format!("{length}:{{"));
        let mut pairs = Vec::new();
        for position in 0..length {
            let mut key = position.to_string().into_bytes();
            if self.rng.bool() {
                self.write(format!("i:{position};"));
            } else {
                key.extend(self.misleading_text());
                self.write_string(&key);
            }
            pairs.push((key, self.value(levels)));
        }
        self.write("}");
        pairs
    }

    /// Applications keep a count as an integer or as a string.
    fn hits(&mut self) -> Value {
        let hits = self.rng.i64(0..100_000);
        self.numbered.push(None);
        if self.rng.bool() {
            self.write(format!("i:{hits};"));
            return Value::Int(hits);
        }
        let text = hits.to_string().into_bytes();
        self.write_string(&text);
        Value::Text(text)
    }
}

/// A stored session, and what it holds. One of its keys is `hits`.
struct Sample {
    bytes: Vec<u8>,
    pairs: Pairs,
}

impl Sample {
    fn random(rng: &mut Rng, layout: Layout) -> Self {
        let length = rng.usize(1..12);
        let hits_position = rng.usize(..length);
        let mut writer = Writer {
            rng,
            bytes: Vec::new(),
            numbered: Vec::new(),
        };
        if layout == Layout::PhpSerialize {
            writer.numbered.push(None);
            writer.write(format!("a:{length}:{{"));
        }
        let mut pairs = Vec::new();
        for position in 0..length {
            if position == hits_position {
                writer.write_key(layout, "hits");
                pairs.push(("hits".into(), writer.hits()));
                continue;
            }
            // In php_binary, the lengths of the longer keys are the bytes `"`, `a` and `|`.
            let width = writer.rng.choice([2, 5, 9, 34, 97, 124]).unwrap();
            let key = format!("{position:k>width$}");
            writer.write_key(layout, &key);
            pairs.push((key.into(), writer.value(3)));
        }
        if layout == Layout::PhpSerialize {
            writer.write("}");
        }
        let bytes = writer.bytes;
        Self { bytes, pairs }
    }
}

fn read(bytes: &[u8]) -> SessionResult<Pairs> {
    read_pairs(Session::parse(bytes)?.entries(), 0)
}

fn read_pairs(entries: Entries<Place>, depth: usize) -> SessionResult<Pairs> {
    if depth > DEEPEST {
        return Err("it refers to itself".into());
    }
    let mut pairs = Vec::new();
    for (key, place) in entries {
        let value = match place.shape()? {
            Shape::Scalar(Scalar::Nothing) => Value::Null,
            Shape::Scalar(Scalar::Bool(flag)) => Value::Bool(flag),
            Shape::Scalar(Scalar::Int(number)) => Value::Int(number),
            Shape::Scalar(Scalar::Float(number)) => Value::Float(number),
            Shape::Scalar(Scalar::Text(text)) => Value::Text(text.into()),
            Shape::Scalar(Scalar::Other) => panic!("a scalar that is none"),
            Shape::Array(inner) => Value::Array(read_pairs(inner, depth + 1)?),
            Shape::Object => Value::Object,
        };
        pairs.push((key.into_owned(), value));
    }
    Ok(pairs)
}

fn number_at(bytes: &[u8], path: &str) -> SessionResult<Option<i64>> {
    let session = Session::parse(bytes)?;
    match find(&session.entries(), path)? {
        Some(found) => Ok(found.node.located()?.value.whole()),
        None => Ok(None),
    }
}

fn zeroed(bytes: &[u8], receipt: i64) -> Vec<u8> {
    Session::parse(bytes).unwrap().zeroed("hits", receipt)
}

fn set(pairs: &mut Pairs, key: &str, number: i64) {
    match pairs.iter_mut().find(|(name, _)| name == key.as_bytes()) {
        Some((_, value)) => *value = Value::Int(number),
        None => pairs.push((key.into(), Value::Int(number))),
    }
}

fn for_samples(seeds: u64, mut property: impl FnMut(Sample, Layout, &mut Rng)) {
    for_seeds(seeds, |rng| {
        for layout in LAYOUTS {
            property(Sample::random(rng, layout), layout, rng);
        }
    });
}

#[test]
fn any_session_reads_back_exactly_in_each_layout() {
    for_samples(500, |sample, layout, _| {
        let shown = sample.bytes.escape_ascii();
        assert_eq!(Layout::of(&sample.bytes), Ok(layout), "{shown}");
        assert_eq!(read(&sample.bytes), Ok(sample.pairs), "{shown}");
    });
}

#[test]
fn zeroing_changes_only_the_hits_and_the_receipt_and_never_shortens() {
    for_samples(300, |sample, _, _| {
        let mut expected = sample.pairs;
        set(&mut expected, "hits", 0);
        set(&mut expected, RECEIPT_KEY, RECEIPT);
        let once = zeroed(&sample.bytes, RECEIPT);
        assert!(once.len() >= sample.bytes.len());
        assert_eq!(read(&once).unwrap(), expected);

        set(&mut expected, RECEIPT_KEY, RECEIPT + 1);
        let twice = zeroed(&once, RECEIPT + 1);
        assert_eq!(twice.len(), once.len());
        assert_eq!(read(&twice).unwrap(), expected);
    });
}

#[test]
fn a_session_that_is_cut_anywhere_is_an_error_or_its_first_keys() {
    for_samples(30, |sample, layout, _| {
        for length in 1..sample.bytes.len() {
            let cut = &sample.bytes[..length];
            let Ok(pairs) = read(cut) else { continue };
            let shown = cut.escape_ascii();
            assert_ne!(layout, Layout::PhpSerialize, "{shown}");
            assert!(pairs.len() < sample.pairs.len(), "{shown}");
            assert!(sample.pairs.starts_with(&pairs), "{shown}");
        }
    });
}

#[test]
fn a_damaged_session_is_an_error_or_can_still_be_zeroed() {
    let mut refused = 0;
    let mut accepted = 0;
    for_samples(60, |sample, _, rng| {
        for _ in 0..30 {
            let mut bytes = sample.bytes.clone();
            let position = rng.usize(..bytes.len());
            let byte = *rng.choice(b"0129-:;{}\"|aisORrCN\0\xff").unwrap();
            match rng.usize(..3) {
                0 => bytes[position] = byte,
                1 => bytes.insert(position, byte),
                _ => {
                    bytes.remove(position);
                }
            }
            if read(&bytes).is_err() {
                refused += 1;
                continue;
            }
            accepted += 1;
            let after = zeroed(&bytes, RECEIPT);
            let shown = bytes.escape_ascii();
            assert!(after.len() >= bytes.len(), "{shown}");
            assert_eq!(number_at(&after, RECEIPT_KEY), Ok(Some(RECEIPT)), "{shown}");
        }
    });
    assert!(refused > 500 && accepted > 500, "{refused}, {accepted}");
}

#[test]
fn a_visitors_text_never_decides_the_layout() {
    let visitors_text = b"x|s:1:\"a\";hits|i:70;memberid|i:3;";
    let long_key = format!("\x28{}s:99:\"", "k".repeat(0x28));
    let starts: [&[u8]; 6] = [
        b"\x04notes:99:\"",
        long_key.as_bytes(),
        b"a:1:{s:4:\"note\";s:99:\"",
        b"\0\0\0\x02\x14\x01\x11\x04note\x11\x20",
        b"\x81\xa4note\xd9\x20",
        b"{\"note\":\"",
    ];
    for start in starts {
        let bytes = [start, visitors_text].concat();
        assert!(read(&bytes).is_err(), "{}", bytes.escape_ascii());
    }
    // Read as php_binary, the `n` gives a first key that ends where the visitor's text goes on.
    let cut = format!("{:x<111}N;\x04hitsi:70;", "note|s:999:\"");
    assert!(read(cut.as_bytes()).is_err());
}

#[test]
fn lengths_and_depths_are_not_taken_on_trust() {
    for text in [
        "k|s:18446744073709551615:\"a\";",
        "k|a:18446744073709551615:{}",
        "a:18446744073709551615:{}",
        "k|C:1:\"A\":18446744073709551615:{}",
        "a:0:{}k|N;",
        "j|N;k|R:0;",
        "j|N;k|R:2;l|N;",
    ] {
        assert!(read(text.as_bytes()).is_err(), "{text}");
    }
    let nested = |arrays| format!("k|{}N;{}", "a:1:{i:0;".repeat(arrays), "}".repeat(arrays));
    assert!(Session::parse(nested(1023).as_bytes()).is_ok());
    let refusal = Session::parse(nested(1024).as_bytes()).err();
    assert_eq!(refusal, Some("it is nested more than 1024 deep"));
}

/// The member's id, which refers to 23, after an object with this payload and the values `between`.
fn member_after(
    payload: &str,
    values_in_payload: usize,
    between: &[&str],
) -> SessionResult<Option<i64>> {
    let mut text = format!("old|C:3:\"Old\":{}:{{{payload}}}", payload.len());
    for (position, value) in between.iter().enumerate() {
        text += &format!("k{position}|{value}");
    }
    // The object, the user's array and the id take a number each.
    let number = values_in_payload + between.len() + 3;
    text += &format!("user|a:1:{{s:2:\"id\";i:23;}}memberid|R:{number};hits|i:5;");
    number_at(text.as_bytes(), "memberid")
}

#[test]
fn a_reference_after_a_serializable_object_is_followed_unless_it_could_mean_several_values() {
    let numbers = ["i:4;", "i:9;"];
    assert_eq!(member_after("plain text", 0, &numbers), Ok(Some(23)));
    assert_eq!(member_after("{\"a\":[1]}", 0, &numbers), Ok(Some(23)));
    assert_eq!(member_after("i:1;a:0:{}", 2, &numbers), Ok(Some(23)));

    let in_base64 = "YToxOntpOjA7aToxO30=";
    let nested = format!("C:3:\"Old\":20:{{{in_base64}}}");
    for (payload, values) in [(in_base64, 2), ("v2:a:1:{i:0;i:1;}", 2), (&nested, 3)] {
        assert_eq!(member_after(payload, values, &["N;"]), Ok(Some(23)));
        let refusal = Err("it has a reference that cannot be followed".into());
        assert_eq!(member_after(payload, values, &numbers), refusal);
    }
}

#[test]
fn hits_that_are_a_reference_are_zeroed_where_they_are_written() {
    let after = zeroed(b"count|i:15;hits|R:1;", RECEIPT);
    assert_eq!(after, b"count|i:00;hits|R:1;tally_move|i:1073741824;");

    let after = zeroed(b"hits|i:5;tally_move|R:1;", RECEIPT);
    assert_eq!(number_at(&after, "hits"), Ok(Some(0)));
    assert_eq!(number_at(&after, RECEIPT_KEY), Ok(Some(RECEIPT)));
}

#[test]
fn a_path_leads_through_arrays_only_and_after_a_key_of_its_very_name() {
    let bytes = b"user/id|i:23;user|a:1:{s:2:\"id\";i:3;}bag|a:1:{s:10:\"stats/hits\";i:5;}\
        twice|i:1;twice|i:2;object|O:4:\"User\":1:{s:2:\"id\";i:3;}";
    assert_eq!(number_at(bytes, "user/id"), Ok(Some(23)));
    assert_eq!(number_at(bytes, "bag/stats/hits"), Ok(Some(5)));
    assert_eq!(number_at(bytes, "twice"), Ok(Some(2)));
    assert_eq!(number_at(bytes, "twice/id"), Ok(None));
    let refusal = number_at(bytes, "object/id").unwrap_err();
    assert!(refusal.starts_with("its object is an object"), "{refusal}");
}
