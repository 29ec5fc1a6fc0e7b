from crmpy.features.batch import Features as Features
