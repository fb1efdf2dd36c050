use pipewright::{Date, Decimal, Record};

// 2 columns are named "dup", and are left out.
// "2024" is text here, since its values leave their spelling open. An option can settle that.
// "When" is text here, since its values leave their spelling open. An option can settle that.
#[derive(Clone, Debug, Record)]
pub struct Row {
    #[record(rename = "ID")]
    pub id: i64,
    #[record(rename = "Unit price")]
    pub unit_price: Decimal<2>,
    #[record(rename = "type")]
    pub type_: String,
    #[record(rename = "self")]
    pub self_: Option<String>,
    #[record(rename = "2024")]
    pub column_2024: Option<String>,
    #[record(rename = "Größe \"x\"")]
    pub gr_e_x: String,
    pub zip: String,
    #[record(rename = "Day")]
    pub day: Date,
    #[record(rename = "When")]
    pub when: String,
    pub ok: bool,
    #[record(rename = "")]
    pub column: Option<String>,
    #[record(rename = "a b")]
    pub a_b: i64,
    #[record(rename = "A B")]
    pub a_b_2: i64,
    #[record(rename = "*/ \\ \u{202e}")]
    pub column_2: i64,
}
