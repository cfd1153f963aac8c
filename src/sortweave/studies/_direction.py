"""Whether a score is better lower or higher, by its name."""

from sortweave._names import words_of

_LOWER = {
    *("loss", "error", "errors", "err"),
    *("mse", "rmse", "nrmse", "mae", "mape", "smape", "wape", "mase", "msle", "rmsle", "crps"),
    *("nll", "logloss", "crossentropy", "brier", "ece", "perplexity", "ppl", "bpc", "bpb"),
    *("wer", "cer", "eer", "fid", "lpips", "regret", "latency", "runtime", "seconds"),
    *("fpr", "fnr"),
}
_HIGHER = {
    *("accuracy", "acc", "precision", "recall", "sensitivity", "specificity", "mcc", "kappa"),
    *("f1", "r2", "auc", "auroc", "auprc", "ap", "map", "mrr", "ndcg", "iou", "miou", "dice"),
    *("bleu", "rouge", "psnr", "ssim", "likelihood", "reward", "throughput"),
    *("tpr", "explained"),
}
# Words that leave a score's direction as it is. Any other may turn it: `accuracy_drop`.
_NEUTRAL = {
    *("train", "training", "val", "valid", "validation", "dev", "eval", "test", "holdout", "cv"),
    *("mean", "median", "average", "avg", "best", "final", "last", "min", "max", "total"),
    *("metric", "metrics", "summary", "score", "rate", "epoch", "step", "top", "at", "percent"),
    *("balanced", "macro", "micro", "weighted", "binary", "categorical", "sparse", "roc", "pr"),
    *("root", "squared", "absolute", "percentage", "log", "estimate", "ms"),
}
_NEGATIONS = {"neg", "negative"}
# Names that a digit, a capital or a space divides into words.
_JOINED = {
    "f 1": "f1",
    "r 2": "r2",
    "r squared": "r2",
    "cross entropy": "crossentropy",
    "false positive": "fpr",
    "false negative": "fnr",
    "true positive": "tpr",
    "explained variance": "explained",
    "m ap": "map",
    "io u": "iou",
    "m iou": "miou",
    "s mape": "smape",
}


def usually_lower(name: str) -> bool | None:
    """Whether a lower score is better, or None if the name leaves any doubt."""
    text = f" {' '.join(words_of(name.replace('²', '2')))} "
    for apart, joined in _JOINED.items():
        text = text.replace(f" {apart} ", f" {joined} ")
    words = [word for word in text.split() if word not in _NEUTRAL and not word.isdigit()]
    if text.split()[:1] == ["1"]:  # as in 1-accuracy
        return None
    negated = bool(words) and words[0] in _NEGATIONS
    words = words[negated:]
    if words[-1:] == ["loss"]:  # whatever it is the loss of: `dice_loss`, `policy_loss`
        return not negated
    if words and _LOWER.issuperset(words):
        return not negated
    if words == ["likelihood"] or (words and _HIGHER.issuperset(words) and not negated):
        return negated
    return None
