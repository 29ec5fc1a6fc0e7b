from crmpy.features.prose import Prose as Prose
