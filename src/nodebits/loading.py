"""The earlier home of SavedModel, which large/ still imports."""

from nodebits.models.saved_model import SavedModel as SavedModel
