use pipewright::{Record, Timestamp, serde_json};

#[derive(Clone, Debug, Record)]
pub struct Row {
    pub id: i64,
    pub at: Timestamp,
    pub user: Option<User>,
    pub items: Vec<Items>,
    pub mixed: serde_json::Value,
    pub big: Option<String>,
    pub none: Option<String>,
}

#[derive(Clone, Debug, Record)]
pub struct User {
    #[record(rename = "Name")]
    pub name: String,
    pub option: Option2,
}

#[derive(Clone, Debug, Record)]
pub struct Option2 {
    pub on: bool,
}

#[derive(Clone, Debug, Record)]
pub struct Items {
    pub n: f64,
}
