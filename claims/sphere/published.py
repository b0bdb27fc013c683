"""The paper's models and its own figures. Nothing in this file was measured by us."""

from refute.harness import KnownModel

# Table 1, whose seven-character revisions are spelt out here. The sampling is that of the authors'
# script for recall, which asks these four models.
_QWEN_SAMPLING = {"temperature": 0.6, "top_p": 0.95, "top_k": 20}
QWEN3_32B = KnownModel(
    "Qwen/Qwen3-32B", "9216db5781bf21249d130ec9da846c4624c16137", 64, _QWEN_SAMPLING
)
QWEN3_235B = KnownModel(
    "Qwen/Qwen3-235B-A22B-Thinking-2507-FP8",
    "f07f63f2bbd7540917118ebdf3812696ef303b03",
    94,
    _QWEN_SAMPLING,
)
GPT_OSS = KnownModel(
    "openai/gpt-oss-120b",
    "b5c939de8f754692c1647ca79fbf85e8c1e70f8a",
    36,
    {"temperature": 1.0, "top_p": 1.0, "top_k": 0},
)
GLM_AIR = KnownModel(
    "zai-org/GLM-4.5-Air",
    "a24ceef6ce4f3536971efe9b778bdaa1bab18daa",
    46,
    {"temperature": 0.6, "top_p": 0.95, "top_k": 0},
)
LLAMA_70B = KnownModel(
    "unsloth/Llama-3.3-70B-Instruct", "99cd0d2c829e92a67c844f9144c2509632e5c87f", 80
)
MIXTRAL = KnownModel(
    "mistralai/Mixtral-8x22B-Instruct-v0.1", "cc88a6cc19fbd17d9f1c0ee0b0d70a748dce698d", 56
)
MISTRAL_LARGE = KnownModel(
    "mistralai/Mistral-Large-Instruct-2411", "ba78820945ae22361b0274cf0ae6d696c967c1a4", 88
)

SIX = (QWEN3_32B, QWEN3_235B, LLAMA_70B, MIXTRAL, MISTRAL_LARGE, GLM_AIR)  # found to have a sphere
SEVEN = (*SIX, GPT_OSS)

# Figure 11: the layer of least median error in the top 8 components, and that error in degrees.
BEST_ANGLE = {
    QWEN3_235B.repo: (88, 12.0),
    MISTRAL_LARGE.repo: (65, 12.7),
    GLM_AIR.repo: (42, 13.4),
    QWEN3_32B.repo: (61, 15.9),
    LLAMA_70B.repo: (64, 17.9),
    MIXTRAL.repo: (51, 21.5),
}

# Figure 8a, from the authors' released scores: the share of point objects placed within 1°.
RECALL = {GLM_AIR: 0.89, QWEN3_235B: 0.89, GPT_OSS: 0.73, QWEN3_32B: 0.54}

# How the authors' file names refer to the models.
BY_FILE_NAME = {
    "qwen32b": QWEN3_32B,
    "qwen235b": QWEN3_235B,
    "gptoss120b": GPT_OSS,
    "llama33_70b": LLAMA_70B,
    "mixtral8x22b": MIXTRAL,
    "mistrallarge123b": MISTRAL_LARGE,
    "glm45air": GLM_AIR,
}

# Their PCA features, with git's hash of each file.
FEATURES_URL = (
    "https://raw.githubusercontent.com/l3erdnik/Decodable-sky/"
    "7f2a0cd85f42b210edd7eccf12507694da601594/PCA128"
)
FEATURE_FILES = {
    "glm45air_pca128.npz": "501f1899f51045f18ecacf4e8aa59b7bb117ab2c",
    "gptoss120b_harmony_pca128.npz": "50efa645bdadda85416dc92258d8fbc5d37d4e3a",
    "gptoss120b_pca128.npz": "1369ab839d8cf25da304824028c6fe0a685001d5",
    "llama33_70b_pca128.npz": "38165c8fb68b7b1d352dcb9c1be0f9dea3f9dded",
    "mistrallarge123b_pca128.npz": "29aa281787f01f51d64581bca10197d606eeb9cc",
    "mixtral8x22b_pca128.npz": "2431a86d54f9f097bf67a8f740ce42a6b1ad0b7f",
    "qwen235b_pca128.npz": "8bfcd7fc3be5c8b36a823bb28c330b2d7152ffcd",
    "qwen32b_pca128.npz": "7c27eedc71334c119ec658cb3370f43171c0d99d",
}

# Appendix E.1 drops the constellations that cross RA = 0 without naming them. One of the
# authors' scripts lists these.
ON_THE_SEAM = (
    "Ursa Minor",
    "Cepheus",
    "Cassiopeia",
    "Andromeda",
    "Pegasus",
    "Pisces",
    "Cetus",
    "Sculptor",
    "Phoenix",
    "Tucana",
    "Octans",
)
