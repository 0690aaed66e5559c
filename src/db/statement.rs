//! Pieces of SQL that all dialects share, and what can be told from the text of one of Tally's own statements.

/// The SQL that comes just before a table's name, and never before a column's. A table that is named in another way,
/// as after `JOIN`, is not [`qualified`] until that way is listed here.
const BEFORE_A_TABLE: [&str; 3] = ["INTO `", "UPDATE `", "FROM `"];

/// `?,?,…`
pub fn placeholders(count: usize) -> String {
    vec!["?"; count].join(",")
}

/// A statement that costs nothing, and fails or waits only if the table is missing, forbidden or locked.
pub fn read_of_no_rows(table: &str) -> String {
    format!("SELECT 1 FROM `{table}` LIMIT 0")
}

/// The first table that a statement names, without its schema.
pub fn table(sql: &str) -> Option<&str> {
    let start_after = |before: &str| Some(sql.find(before)? + before.len());
    let start = BEFORE_A_TABLE.into_iter().filter_map(start_after).min()?;
    let (name, rest) = sql[start..].split_once('`')?;
    match rest.strip_prefix(".`") {
        Some(after_a_schema) => after_a_schema.split('`').next(),
        None => Some(name),
    }
}

/// Puts `schema` before each table that a statement names, other than `exception`.
pub fn qualified(sql: &str, schema: &str, exception: &str) -> String {
    let schema = schema.replace('`', "``");
    let mut qualified = String::with_capacity(sql.len());
    let mut pieces = sql.split_inclusive('`');
    while let Some(before) = pieces.next() {
        let name = pieces.next().unwrap_or_default();
        let is_a_table = BEFORE_A_TABLE.iter().any(|end| before.ends_with(end));
        qualified += before;
        if is_a_table && name.strip_suffix('`') != Some(exception) {
            qualified += &schema;
            qualified += "`.`";
        }
        qualified += name;
    }
    qualified
}

/// Whether a statement reads and takes no row locks.
pub fn is_plain_read(sql: &str) -> bool {
    sql.starts_with("SELECT") && !sql.contains(" FOR ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_is_the_first_that_is_named() {
        assert_eq!(
            table("SELECT `a` FROM `one` WHERE `b` IN (SELECT 1 FROM `two`)"),
            Some("one")
        );
        assert_eq!(
            table("INSERT INTO `a-b` (`c`) VALUES (?) ON DUPLICATE KEY UPDATE `c` = 1"),
            Some("a-b")
        );
        assert_eq!(table("DELETE FROM `shop`.`one`"), Some("one"));
        assert_eq!(table("COMMIT"), None);
    }

    #[test]
    fn every_table_but_the_exception_gets_the_schema() {
        let sql =
            "UPDATE `t` SET `a FROM ` = (SELECT `t`.`b` FROM `users`) + (SELECT 1 FROM `users2`)";
        assert_eq!(
            qualified(sql, "s`", "users"),
            "UPDATE `s```.`t` SET `a FROM ` = (SELECT `t`.`b` FROM `users`) + (SELECT 1 FROM `s```.`users2`)"
        );
    }
}
