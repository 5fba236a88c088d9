use skillyard_api::{EvalSummary, TaskRun};

use super::{
    Connection, WriteTx,
    rows::{Columns, for_rows, to_json},
};
use crate::{Result, rights::MayTakePart};

/// A skill's id, and the eval's number among the skill's.
pub(crate) type Key = (i64, i64);

pub(crate) async fn insert(
    tx: &mut WriteTx,
    _: &MayTakePart,
    (skill, number): Key,
    summary: &EvalSummary,
    tasks: &[TaskRun],
) -> Result<()> {
    let insert = sqlx::query("INSERT INTO eval_summaries VALUES ($1, $2, $3)").bind(skill).bind(number);
    insert.bind(to_json(summary)).execute(tx.connection()).await?;
    let numbered: Vec<_> = (1i64..).zip(tasks).collect();
    for_rows(tx.connection(), "INSERT INTO eval_tasks VALUES ROWS", 4, &numbered, |sql, (position, run)| {
        sql.bind(skill).bind(number).bind(position).bind(to_json(run))
    })
    .await
    .map(drop)
}

pub(crate) async fn summary(connection: &mut Connection, (skill, number): Key) -> Result<Option<EvalSummary>> {
    let select = sqlx::query("SELECT summary FROM eval_summaries WHERE skill_id = $1 AND number = $2");
    select.bind(skill).bind(number).fetch_optional(connection).await?.map(|row| row.json("summary")).transpose()
}

pub(crate) async fn task(connection: &mut Connection, (skill, number): Key, position: i64) -> Result<Option<TaskRun>> {
    let select = sqlx::query("SELECT run FROM eval_tasks WHERE skill_id = $1 AND number = $2 AND position = $3");
    let row = select.bind(skill).bind(number).bind(position).fetch_optional(connection).await?;
    row.map(|row| row.json("run")).transpose()
}

pub(crate) async fn forget(tx: &mut WriteTx, skill: i64) -> Result<()> {
    for sql in ["DELETE FROM eval_summaries WHERE skill_id = $1", "DELETE FROM eval_tasks WHERE skill_id = $1"] {
        sqlx::query(sql).bind(skill).execute(tx.connection()).await?;
    }
    Ok(())
}
