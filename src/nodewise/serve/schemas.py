"""The shapes of requests and answers, from which the OpenAPI description is made."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, StrictBool, StrictInt, StrictStr, model_validator

Records = list[dict[str, Any]]
Ids = list[StrictStr | StrictInt]


class PredictRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    ids: Ids | None = Field(None, description="The nodes to answer for; by default the new ones.")
    nodes: Records | None = Field(None, description="New rows of the node table.")
    edges: Records | None = Field(None, description="New rows of the edge table.")
    tables: dict[str, Records] | None = Field(None, description="New rows of several tables.")

    @model_validator(mode="after")
    def asks_something(self) -> Self:
        if self.ids is None and not self.rows:
            raise ValueError("give ids, or new nodes with their edges")
        return self

    @property
    def rows(self) -> int:
        lists = [self.ids, self.nodes, self.edges, *(self.tables or {}).values()]
        return sum(len(rows) for rows in lists if rows)

    @property
    def new_rows(self) -> dict[str, Any]:
        return {"nodes": self.nodes, "edges": self.edges, "tables": self.tables}


class ExplainRequest(PredictRequest):
    label: StrictStr | StrictInt | StrictBool | None = Field(
        None, description="The class to explain; by default the predicted one."
    )
    limit: int | None = Field(None, ge=1, le=100, description="Links, columns and words measured.")


class RecommendRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    ids: Ids = Field(min_length=1, description="The sources to find targets for.")
    top: int = Field(10, ge=1, description="Targets for each source.")
    repeats: bool = Field(False, description="Known links are candidates too.")


class PairsRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    pairs: Records = Field(min_length=1, description="Rows with a source and a target.")


class Recommendations(BaseModel):
    recommendations: Records = Field(description="Rows of source, target, score and rank.")
    remarks: list[str]


class Predictions(BaseModel):
    predictions: Records = Field(description="Rows of predictions.csv.")
    remarks: list[str]
    threshold: float | None = Field(
        None, description="The probability from which a rare class is given."
    )
    rare_class: str | int | bool | None = None


class Problem(BaseModel):
    detail: str = Field(description="The field at fault, the cause, and what to do.")
