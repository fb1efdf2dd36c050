//! The rows of the tables, with the columns that the queries name.
//!
//! The specification lets every column be null but the primary and business keys.

use pipewright::{Date, Decimal, Record};

#[derive(Record)]
pub struct CallCenter {
    pub cc_call_center_sk: i64,
    pub cc_name: Option<String>,
    pub cc_county: Option<String>,
}

#[derive(Record)]
pub struct CatalogPage {
    pub cp_catalog_page_sk: i64,
    pub cp_catalog_page_id: String,
}

#[derive(Record)]
pub struct CatalogReturns {
    pub cr_returned_date_sk: Option<i64>,
    pub cr_item_sk: i64,
    pub cr_call_center_sk: Option<i64>,
    pub cr_order_number: i64,
    pub cr_return_quantity: Option<i64>,
    pub cr_return_amount: Option<Decimal<2>>,
    pub cr_refunded_cash: Option<Decimal<2>>,
    pub cr_reversed_charge: Option<Decimal<2>>,
    pub cr_store_credit: Option<Decimal<2>>,
    pub cr_net_loss: Option<Decimal<2>>,
}

#[derive(Record)]
pub struct CatalogSales {
    pub cs_sold_date_sk: Option<i64>,
    pub cs_ship_date_sk: Option<i64>,
    pub cs_bill_customer_sk: Option<i64>,
    pub cs_bill_cdemo_sk: Option<i64>,
    pub cs_bill_addr_sk: Option<i64>,
    pub cs_ship_customer_sk: Option<i64>,
    pub cs_ship_addr_sk: Option<i64>,
    pub cs_call_center_sk: Option<i64>,
    pub cs_catalog_page_sk: Option<i64>,
    pub cs_warehouse_sk: Option<i64>,
    pub cs_item_sk: i64,
    pub cs_promo_sk: Option<i64>,
    pub cs_order_number: i64,
    pub cs_quantity: Option<i64>,
    pub cs_wholesale_cost: Option<Decimal<2>>,
    pub cs_list_price: Option<Decimal<2>>,
    pub cs_sales_price: Option<Decimal<2>>,
    pub cs_ext_discount_amt: Option<Decimal<2>>,
    pub cs_ext_sales_price: Option<Decimal<2>>,
    pub cs_ext_wholesale_cost: Option<Decimal<2>>,
    pub cs_ext_list_price: Option<Decimal<2>>,
    pub cs_coupon_amt: Option<Decimal<2>>,
    pub cs_ext_ship_cost: Option<Decimal<2>>,
    pub cs_net_paid: Option<Decimal<2>>,
    pub cs_net_profit: Option<Decimal<2>>,
}

#[derive(Record)]
pub struct Customer {
    pub c_customer_sk: i64,
    pub c_customer_id: String,
    pub c_current_cdemo_sk: Option<i64>,
    pub c_current_hdemo_sk: Option<i64>,
    pub c_current_addr_sk: Option<i64>,
    pub c_first_shipto_date_sk: Option<i64>,
    pub c_first_sales_date_sk: Option<i64>,
    pub c_first_name: Option<String>,
    pub c_last_name: Option<String>,
    pub c_preferred_cust_flag: Option<String>,
    pub c_birth_month: Option<i64>,
    pub c_birth_year: Option<i64>,
    pub c_birth_country: Option<String>,
    pub c_login: Option<String>,
    pub c_email_address: Option<String>,
}

#[derive(Record)]
pub struct CustomerAddress {
    pub ca_address_sk: i64,
    pub ca_street_number: Option<String>,
    pub ca_street_name: Option<String>,
    pub ca_city: Option<String>,
    pub ca_county: Option<String>,
    pub ca_state: Option<String>,
    pub ca_zip: Option<String>,
    pub ca_country: Option<String>,
    pub ca_gmt_offset: Option<Decimal<2>>,
}

#[derive(Record)]
pub struct CustomerDemographics {
    pub cd_demo_sk: i64,
    pub cd_gender: Option<String>,
    pub cd_marital_status: Option<String>,
    pub cd_education_status: Option<String>,
    pub cd_purchase_estimate: Option<i64>,
    pub cd_credit_rating: Option<String>,
    pub cd_dep_count: Option<i64>,
    pub cd_dep_employed_count: Option<i64>,
    pub cd_dep_college_count: Option<i32>,
}

#[derive(Record)]
pub struct DateDim {
    pub d_date_sk: i64,
    pub d_date: Option<Date>,
    pub d_month_seq: Option<i64>,
    pub d_week_seq: Option<i64>,
    pub d_year: Option<i64>,
    pub d_moy: Option<i64>,
    pub d_qoy: Option<i64>,
    pub d_day_name: Option<String>,
    pub d_quarter_name: Option<String>,
}

#[derive(Record)]
pub struct HouseholdDemographics {
    pub hd_demo_sk: i64,
    pub hd_income_band_sk: Option<i64>,
    pub hd_dep_count: Option<i64>,
    pub hd_vehicle_count: Option<i32>,
}

#[derive(Record)]
pub struct IncomeBand {
    pub ib_income_band_sk: i64,
}

#[derive(Record)]
pub struct Inventory {
    pub inv_date_sk: i64,
    pub inv_item_sk: i64,
    pub inv_warehouse_sk: i64,
    pub inv_quantity_on_hand: Option<i32>,
}

#[derive(Record)]
pub struct Item {
    pub i_item_sk: i64,
    pub i_item_id: String,
    pub i_item_desc: Option<String>,
    pub i_current_price: Option<Decimal<2>>,
    pub i_brand_id: Option<i64>,
    pub i_brand: Option<String>,
    pub i_class_id: Option<i64>,
    pub i_class: Option<String>,
    pub i_category_id: Option<i64>,
    pub i_category: Option<String>,
    pub i_manufact_id: Option<i64>,
    pub i_size: Option<String>,
    pub i_color: Option<String>,
    pub i_units: Option<String>,
    pub i_manager_id: Option<i64>,
    pub i_product_name: Option<String>,
}

#[derive(Record)]
pub struct Promotion {
    pub p_promo_sk: i64,
    pub p_channel_dmail: Option<String>,
    pub p_channel_email: Option<String>,
    pub p_channel_tv: Option<String>,
}

#[derive(Record)]
pub struct Reason {
    pub r_reason_sk: i64,
    pub r_reason_desc: Option<String>,
}

#[derive(Record)]
pub struct Store {
    pub s_store_sk: i64,
    pub s_store_id: String,
    pub s_store_name: Option<String>,
    pub s_market_id: Option<i64>,
    pub s_company_id: Option<i64>,
    pub s_street_number: Option<String>,
    pub s_street_name: Option<String>,
    pub s_street_type: Option<String>,
    pub s_suite_number: Option<String>,
    pub s_city: Option<String>,
    pub s_county: Option<String>,
    pub s_state: Option<String>,
    pub s_zip: Option<String>,
    pub s_gmt_offset: Option<Decimal<2>>,
}

#[derive(Record)]
pub struct StoreReturns {
    pub sr_returned_date_sk: Option<i64>,
    pub sr_item_sk: i64,
    pub sr_customer_sk: Option<i64>,
    pub sr_store_sk: Option<i64>,
    pub sr_ticket_number: i64,
    pub sr_return_quantity: Option<i64>,
    pub sr_return_amt: Option<Decimal<2>>,
    pub sr_net_loss: Option<Decimal<2>>,
}

#[derive(Record)]
pub struct StoreSales {
    pub ss_sold_date_sk: Option<i64>,
    pub ss_sold_time_sk: Option<i64>,
    pub ss_item_sk: i64,
    pub ss_customer_sk: Option<i64>,
    pub ss_cdemo_sk: Option<i64>,
    pub ss_hdemo_sk: Option<i64>,
    pub ss_addr_sk: Option<i64>,
    pub ss_store_sk: Option<i64>,
    pub ss_promo_sk: Option<i64>,
    pub ss_ticket_number: i64,
    pub ss_quantity: Option<i64>,
    pub ss_wholesale_cost: Option<Decimal<2>>,
    pub ss_list_price: Option<Decimal<2>>,
    pub ss_sales_price: Option<Decimal<2>>,
    pub ss_ext_discount_amt: Option<Decimal<2>>,
    pub ss_ext_sales_price: Option<Decimal<2>>,
    pub ss_ext_wholesale_cost: Option<Decimal<2>>,
    pub ss_ext_list_price: Option<Decimal<2>>,
    pub ss_coupon_amt: Option<Decimal<2>>,
    pub ss_net_paid: Option<Decimal<2>>,
    pub ss_net_profit: Option<Decimal<2>>,
}

#[derive(Record)]
pub struct TimeDim {
    pub t_time_sk: i64,
    pub t_hour: Option<i64>,
    pub t_minute: Option<i64>,
}

#[derive(Record)]
pub struct Warehouse {
    pub w_warehouse_sk: i64,
    pub w_warehouse_name: Option<String>,
}

#[derive(Record)]
pub struct WebPage {
    pub wp_web_page_sk: i64,
}

#[derive(Record)]
pub struct WebReturns {
    pub wr_returned_date_sk: Option<i64>,
    pub wr_item_sk: i64,
    pub wr_refunded_cdemo_sk: Option<i64>,
    pub wr_refunded_addr_sk: Option<i64>,
    pub wr_returning_cdemo_sk: Option<i64>,
    pub wr_web_page_sk: Option<i64>,
    pub wr_reason_sk: Option<i64>,
    pub wr_order_number: i64,
    pub wr_return_quantity: Option<i64>,
    pub wr_return_amt: Option<Decimal<2>>,
    pub wr_fee: Option<Decimal<2>>,
    pub wr_refunded_cash: Option<Decimal<2>>,
    pub wr_net_loss: Option<Decimal<2>>,
}

#[derive(Record)]
pub struct WebSales {
    pub ws_sold_date_sk: Option<i64>,
    pub ws_ship_date_sk: Option<i64>,
    pub ws_item_sk: i64,
    pub ws_bill_customer_sk: Option<i64>,
    pub ws_bill_addr_sk: Option<i64>,
    pub ws_ship_addr_sk: Option<i64>,
    pub ws_web_page_sk: Option<i64>,
    pub ws_web_site_sk: Option<i64>,
    pub ws_warehouse_sk: Option<i64>,
    pub ws_promo_sk: Option<i64>,
    pub ws_order_number: i64,
    pub ws_quantity: Option<i64>,
    pub ws_wholesale_cost: Option<Decimal<2>>,
    pub ws_list_price: Option<Decimal<2>>,
    pub ws_sales_price: Option<Decimal<2>>,
    pub ws_ext_discount_amt: Option<Decimal<2>>,
    pub ws_ext_sales_price: Option<Decimal<2>>,
    pub ws_ext_wholesale_cost: Option<Decimal<2>>,
    pub ws_ext_list_price: Option<Decimal<2>>,
    pub ws_ext_ship_cost: Option<Decimal<2>>,
    pub ws_net_paid: Option<Decimal<2>>,
    pub ws_net_profit: Option<Decimal<2>>,
}

#[derive(Record)]
pub struct WebSite {
    pub web_site_sk: i64,
    pub web_site_id: String,
    pub web_company_name: Option<String>,
}
