"""What `sortweave fit`, `predict` and `graph` do, from users' files to the estimators and back."""

from sortweave._fitting._fit import fit
from sortweave._fitting._graph_summary import summarize
from sortweave._fitting._predict import predict
from sortweave._fitting._request import CoordinatesFile, GraphFile, Request

__all__ = ["CoordinatesFile", "GraphFile", "Request", "fit", "predict", "summarize"]
